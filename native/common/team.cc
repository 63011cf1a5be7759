#include "common/team.h"

#include <pthread.h>
#include <sched.h>

#include <string>
#include <utility>

#include "common/options.h"

namespace teecost {
namespace {

// Longer than the gap between two phases, and shorter than a time slice.
constexpr unsigned kTurnsBeforeYield = 1 << 11;
constexpr unsigned kTurnsBeforeSleep = 1 << 14;

void Pin(pthread_t thread, int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(static_cast<size_t>(cpu), &set);
  if (pthread_setaffinity_np(thread, sizeof set, &set) != 0) {
    throw UsageError("this process may not use CPU " + std::to_string(cpu) + ". Name others.");
  }
}

}  // namespace

void Spinner::Turn() {
  if (++turns_ % kTurnsBeforeYield == 0) std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

std::vector<int> AllowedCpus() {
  cpu_set_t set;
  std::vector<int> cpus;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return cpus;
  for (size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

Team::Team(size_t threads, const std::vector<int>& cpus) : errors_(threads) {
  try {
    for (size_t i = 1; i < threads; ++i) threads_.emplace_back([this, i] { Serve(i); });
    for (size_t i = 0; i < threads && !cpus.empty(); ++i) {
      Pin(i ? threads_[i - 1].native_handle() : pthread_self(), cpus[i % cpus.size()]);
    }
  } catch (...) {
    Dismiss();
    throw;
  }
}

Team::~Team() { Dismiss(); }

void Team::Dismiss() {
  work_ = nullptr;
  ++round_;
  round_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void Team::Perform(size_t thread) {
  try {
    (*work_)(thread);
  } catch (...) {
    errors_[thread] = std::current_exception();
  }
}

void Team::Serve(size_t thread) {
  for (unsigned seen = 0;; ++seen) {
    Spinner spinner;
    for (unsigned turn = 0; turn < kTurnsBeforeSleep && round_ == seen; ++turn) spinner.Turn();
    round_.wait(seen);
    if (!work_) return;
    Perform(thread);
    --busy_;
  }
}

void Team::Run(const std::function<void(size_t)>& work) {
  work_ = &work;
  busy_ = threads_.size();
  ++round_;
  round_.notify_all();
  Perform(0);
  for (Spinner spinner; busy_ != 0;) spinner.Turn();
  std::exception_ptr first;
  for (auto& error : errors_) {
    if (auto taken = std::exchange(error, nullptr); !first) first = taken;
  }
  if (first) std::rethrow_exception(first);
}

void Team::ForEach(size_t tasks, const std::function<void(size_t, size_t)>& work) {
  std::atomic<size_t> next{0};
  Run([&](size_t thread) {
    for (size_t task; (task = next.fetch_add(1, std::memory_order_relaxed)) < tasks;) {
      work(thread, task);
    }
  });
}

}  // namespace teecost
