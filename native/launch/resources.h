// Where a run's time went: what the kernel counted for this process's descendants, and for the
// whole machine meanwhile. docs/data.md lists the fields.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/clock.h"
#include "common/json_line.h"

namespace teecost {

// Whether the CPU's counters can be read here. Most virtual machines have none.
bool HasHardwareCounters();

// Construct it just before the first child starts.
class Resources {
 public:
  explicit Resources(bool hardware_counters);

  // Updates the peak of the huge pages that the descendants hold. Call it while they run.
  void LookForHugePages();

  // Call it once every descendant has been reaped.
  void AddTo(JsonLine& line) const;

 private:
  const Clock::time_point start_ = Clock::now();
  const std::map<std::string, double> before_;
  // The descriptor of each hardware counter, by its field.
  std::map<std::string, int> counters_;
  uint64_t huge_pages_made_, huge_page_bytes_ = 0;
  double seconds_looking_ = 0;
};

}  // namespace teecost
