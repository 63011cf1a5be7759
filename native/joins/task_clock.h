// Times two phases that alternate within one thread's tasks.
#pragma once

#include <array>
#include <cstddef>

#include "common/clock.h"

namespace teecost {

// The thread's whole time, with its waits for the queue, is measured. It is divided between the
// phases as the time within tasks was. Of small tasks only some are timed for that, since reading
// the clock would take as long as they do.
class TaskClock {
 public:
  void StartTask(size_t rows) {
    rows_ += rows;
    timing_ = rows_ >= kRowsPerReading;
    if (!timing_) return;
    rows_ = 0;
    last_ = Clock::now();
  }

  // What the task did since its start or its last lap belongs to `phase`, 0 or 1.
  void Lap(size_t phase) {
    if (!timing_) return;
    const auto now = Clock::now();
    laps_[phase] += now - last_;
    last_ = now;
  }

  std::array<double, 2> Seconds() const {
    const std::chrono::duration<double> timed = laps_[0] + laps_[1];
    if (timed.count() == 0) return {};
    const double whole = SecondsSince(start_);
    return {whole * (laps_[0] / timed), whole * (laps_[1] / timed)};
  }

 private:
  // Tens of microseconds of work, where a reading takes tens of nanoseconds.
  static constexpr size_t kRowsPerReading = 1 << 14;

  Clock::time_point start_ = Clock::now(), last_;
  Clock::duration laps_[2] = {};
  // So that the first task is timed.
  size_t rows_ = kRowsPerReading;
  bool timing_ = false;
};

}  // namespace teecost
