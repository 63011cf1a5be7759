// The clock that times every kernel.
#pragma once

#include <algorithm>
#include <chrono>

namespace teecost {

using Clock = std::chrono::steady_clock;

inline double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The smallest step seen, in seconds. It is measured, because inside some enclaves the clock
// moves in steps of milliseconds whatever clock_getres says.
inline double ClockResolution() {
  double smallest = 1;
  for (int trial = 0; trial < 5; ++trial) {
    const auto start = Clock::now();
    double step = 0;
    while (step == 0) step = SecondsSince(start);
    smallest = std::min(smallest, step);
  }
  return smallest;
}

}  // namespace teecost
