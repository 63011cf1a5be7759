#include "common/phases.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

namespace teecost {

MissCounter::MissCounter() {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_HARDWARE;
  event.config = PERF_COUNT_HW_CACHE_MISSES;
  event.inherit = event.exclude_kernel = event.exclude_hv = 1;
  file_ = static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

MissCounter::~MissCounter() {
  if (file_ >= 0) close(file_);
}

std::optional<uint64_t> MissCounter::Read() const {
  uint64_t count = 0;
  // Some hypervisors offer a counter that never moves. No process gets this far without a miss.
  if (file_ < 0 || read(file_, &count, sizeof count) != sizeof count || count == 0) return {};
  return count;
}

void Phases::Time(const std::string& name, const std::function<void()>& work) {
  std::optional<uint64_t> before;
  if (counter_) Untimed([&] { before = counter_->Read(); });
  const double untimed_before = untimed;
  const auto start = Clock::now();
  work();
  Add(name, SecondsSince(start) - (untimed - untimed_before));
  if (before) Untimed([&] { misses[name] += counter_->Read().value_or(*before) - *before; });
}

void Phases::Untimed(const std::function<void()>& work) {
  const auto start = Clock::now();
  work();
  untimed += SecondsSince(start);
}

}  // namespace teecost
