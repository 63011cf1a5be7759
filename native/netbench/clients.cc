#include "netbench/clients.h"

#include <sys/prctl.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "common/clock.h"

namespace teecost {
namespace {

double Micros(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

uint64_t Move(Stream& stream, const Request& request) {
  if (request.mode == Request::kToServer) {
    const uint64_t sent = Flood(stream, request);
    uint64_t received = 0;
    stream.Receive(BytesOf(received));
    if (received == sent) return received;
    throw std::runtime_error("the server received " + std::to_string(received) + " of " +
                             std::to_string(sent) + " bytes");
  }
  const auto start = Clock::now();
  stream.Send({"+", 1});
  const uint64_t received = Drain(stream, request);
  // The two machines' clocks may differ a little in pace.
  if (received % request.bytes || 1000 * SecondsSince(start) < 0.99 * request.milliseconds) {
    throw std::runtime_error("the server's stream ended too early");
  }
  return received;
}

}  // namespace

Latencies MeasureLatency(const Endpoint& server, const Request& request, const Trips& trips) {
  prctl(PR_SET_TIMERSLACK, 1UL);  // else each pause would be 50 µs longer
  Stream stream(server, request);
  const Pattern pattern(std::max(request.bytes, request.request_bytes));
  std::vector<char> reply(request.bytes);
  Latencies found;
  auto& times = found.sorted;
  times.reserve(trips.most);
  auto last = Clock::now(), deadline = last;
  for (uint64_t trip = 0; times.size() < trips.most; ++trip) {
    if (trip == trips.warmups) deadline = last + std::chrono::milliseconds(request.milliseconds);
    if (last >= deadline && times.size() >= trips.least) break;
    auto start = Clock::now();
    for (; start < last + trips.pause; start = Clock::now()) {
      if (!request.busy_poll) std::this_thread::sleep_until(last + trips.pause);
    }
    stream.Send(pattern.At(64 * trip, request.request_bytes));
    stream.Receive(reply);
    const auto end = Clock::now();
    // Comparing a long reply is a pause of its own.
    pattern.Check(64 * trip, reply, request.check || trip < trips.warmups);
    if (trip >= trips.warmups) {
      times.push_back(Micros(end - start));
      found.mean_pause += Micros(start - last);
    }
    last = end;
  }
  found.mean_pause /= static_cast<double>(times.size());
  std::ranges::sort(times);
  return found;
}

std::map<std::string, double> Summarise(const std::vector<double>& sorted) {
  const size_t count = sorted.size();
  const double sum = std::accumulate(sorted.begin(), sorted.end(), 0.0);
  std::map<std::string, double> found = {{"min", sorted.front()},
                                         {"mean", sum / static_cast<double>(count)},
                                         {"p50", sorted[count / 2]}};
  if (count >= 1000) found["p99"] = sorted[count - count / 100 - 1];
  if (count >= 10000) found["p99.9"] = sorted[count - count / 1000 - 1];
  return found;
}

Transfer MeasureThroughput(const std::vector<Endpoint>& servers, unsigned streams,
                           const Request& request) {
  std::vector<Stream> all;
  for (const auto& server : servers) {
    for (unsigned count = 0; count < streams; ++count) all.emplace_back(server, request);
  }
  const auto start = Clock::now();
  std::vector<std::future<uint64_t>> moved;
  for (auto& stream : all) {
    moved.push_back(std::async(std::launch::async, [&] { return Move(stream, request); }));
  }
  Transfer done;
  for (auto& one : moved) done.bytes += one.get();
  done.seconds = SecondsSince(start);
  return done;
}

}  // namespace teecost
