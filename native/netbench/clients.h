// The two network benchmarks.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "netbench/wire.h"

namespace teecost {

struct Trips {
  uint64_t warmups = 0, least = 0, most = 0;
  // Between a reply and the next request. The client sleeps, or spins if it polls.
  std::chrono::microseconds pause{0};
};

struct Latencies {
  // In µs. A pause may last longer than was asked.
  std::vector<double> sorted;
  double mean_pause = 0;
};

// One request in flight, until there are `most`, or the time is over and there are `least`.
Latencies MeasureLatency(const Endpoint& server, const Request& request, const Trips& trips);

// min, mean, p50, and those of p99 and p99.9 that have at least ten samples above them.
std::map<std::string, double> Summarise(const std::vector<double>& sorted);

struct Transfer {
  // What the receivers counted, from the common start until the last of them had it all.
  uint64_t bytes = 0;
  double seconds = 0;
};

// `streams` to each server at once, with a thread at both ends of each.
Transfer MeasureThroughput(const std::vector<Endpoint>& servers, unsigned streams,
                           const Request& request);

}  // namespace teecost
