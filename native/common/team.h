// Threads that outlive the phases of a kernel, so that no phase pays for starting one.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <span>
#include <thread>
#include <vector>

namespace teecost {

// One turn of a wait for another thread. It yields now and then, for the case of more threads
// than CPUs, but not at once: in an enclave every system call is an exit.
class Spinner {
 public:
  void Turn();

 private:
  unsigned turns_ = 0;
};

class SpinLock {
 public:
  void lock() {
    for (Spinner spinner; held_.exchange(true, std::memory_order_acquire);) spinner.Turn();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

struct Range {
  size_t begin, end;
  size_t size() const { return end - begin; }
};

// The `index`-th of `parts` nearly equal parts of [0, size).
inline Range Share(size_t size, size_t index, size_t parts) {
  const auto edge = [&](size_t i) { return size / parts * i + size % parts * i / parts; };
  return {edge(index), edge(index + 1)};
}

template <class T>
std::span<T> Share(std::span<T> rows, size_t index, size_t parts) {
  const Range range = Share(rows.size(), index, parts);
  return rows.subspan(range.begin, range.size());
}

// The CPUs that this process may use.
std::vector<int> AllowedCpus();

class Team {
 public:
  // The caller is thread 0. With `cpus`, thread i is pinned to cpus[i % cpus.size()].
  explicit Team(size_t threads, const std::vector<int>& cpus = {});
  ~Team();

  size_t Size() const { return errors_.size(); }

  // Calls work(thread) on every thread and waits for all. Rethrows what any of them threw.
  void Run(const std::function<void(size_t thread)>& work);

  // Calls work(thread, task) once for each task below `tasks`, on whichever thread is free.
  void ForEach(size_t tasks, const std::function<void(size_t thread, size_t task)>& work);

 private:
  void Serve(size_t thread);
  void Perform(size_t thread);
  void Dismiss();

  std::vector<std::thread> threads_;
  std::vector<std::exception_ptr> errors_;
  const std::function<void(size_t)>* work_ = nullptr;
  std::atomic<unsigned> round_{0};
  std::atomic<size_t> busy_{0};
};

}  // namespace teecost
