// The tasks of RHO: lock-free, or behind a mutex, whose waits leave an enclave.
#pragma once

#include <atomic>
#include <mutex>

#include "joins/join.h"

namespace teecost {

// Any threads push during one Team::Run, and pop during a later one.
template <class Task>
class TaskQueue {
 public:
  TaskQueue(Queue kind, size_t capacity, Memory& memory)
      : kind_(kind), tasks_(memory.Get<Task>(capacity)) {}

  void Push(const Task& task) {
    const auto guard = Lock();
    tasks_[pushed_.fetch_add(1, std::memory_order_relaxed)] = task;
  }

  // Null when none is left.
  const Task* Pop() {
    const auto guard = Lock();
    const size_t next = popped_.fetch_add(1, std::memory_order_relaxed);
    return next < pushed_.load(std::memory_order_relaxed) ? &tasks_[next] : nullptr;
  }

  std::span<const Task> Pushed() const { return tasks_.span().first(pushed_); }

 private:
  std::unique_lock<std::mutex> Lock() {
    return kind_ == Queue::kMutex ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
  }

  const Queue kind_;
  const Array<Task> tasks_;
  alignas(64) std::mutex mutex_;
  std::atomic<size_t> pushed_{0}, popped_{0};
};

}  // namespace teecost
