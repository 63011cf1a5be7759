#include <algorithm>
#include <csignal>
#include <cstdio>

#include "common/json_line.h"
#include "common/options.h"
#include "netbench/clients.h"
#include "netbench/server.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost-net serve ADDRESS [--loopback-up]
       teecost-net ping ADDRESS...
       teecost-net latency ADDRESS [OPTIONS]
       teecost-net throughput ADDRESS... [OPTIONS]

An ADDRESS is tcp:HOST:PORT, unix:PATH or vsock:CID:PORT. A benchmark prints one line of JSON.

  --bytes N           of a reply (64), or of each write and read (65536); at most 16 MiB
  --milliseconds N    how long it runs (1000)
  --check             compare every byte that arrives, not only the ends of each read
latency:
  --request-bytes N   (8)
  --warmups N         round trips that do not count (100)
  --min-samples N     run on until there are so many (1); p99 needs 1000, and p99.9 10000
  --max-samples N     (1000000)
  --pause-us N        between a reply and the next request (0)
  --busy-poll         both ends spin, and never sleep
throughput:
  --streams N         to each address (1)
  --direction in|out  into the server or out of it (in)
)";
constexpr uint64_t kMostSamples = 100'000'000;

using Words = std::vector<std::string>;

Request Ask(const Options& options, Request::Mode mode, uint32_t bytes) {
  const auto number = [&](const char* name, uint32_t fallback, uint32_t most) {
    return static_cast<uint32_t>(options.Number(name, fallback, 1, most));
  };
  return {.mode = mode,
          .bytes = number("--bytes", bytes, kMostBytes),
          .request_bytes = number("--request-bytes", 8, kMostBytes),
          .milliseconds = number("--milliseconds", 1000, kMostMilliseconds),
          .busy_poll = options.Has("--busy-poll"),
          .check = options.Has("--check")};
}

JsonLine Line(const std::string& benchmark, const Endpoint& server, const Request& request) {
  const std::string address = server.Text();
  return JsonLine()
      .Add("benchmark", benchmark)
      .Add("family", address.substr(0, address.find(':')))
      .Add("bytes", request.bytes);
}

void Latency(const Endpoint& server, const Words& words) {
  const Options options(words,
                        {"--bytes", "--milliseconds", "--request-bytes", "--warmups",
                         "--min-samples", "--max-samples", "--pause-us"},
                        {"--check", "--busy-poll"});
  const Request request = Ask(options, Request::kRoundTrips, 64);
  Trips trips{.warmups = options.Number("--warmups", 100, 0, kMostSamples),
              .most = options.Number("--max-samples", 1'000'000, 1, kMostSamples),
              .pause = std::chrono::microseconds(options.Number("--pause-us", 0, 0, 1'000'000))};
  trips.least = options.Number("--min-samples", 1, 1, trips.most);
  const Latencies found = MeasureLatency(server, request, trips);
  Line("latency", server, request)
      .Add("request_bytes", request.request_bytes)
      .Add("pause_us", trips.pause.count())
      .Add("mean_pause_us", found.mean_pause)
      .Add("busy_poll", request.busy_poll)
      .Add("samples", found.sorted.size())
      .Add("microseconds", Summarise(found.sorted))
      .Print();
}

void Throughput(const std::vector<Endpoint>& servers, const Words& words) {
  const Options options(words, {"--bytes", "--milliseconds", "--streams", "--direction"},
                        {"--check"});
  const std::string direction = options.Choice("--direction", {"in", "out"});
  const Request request =
      Ask(options, direction == "in" ? Request::kToServer : Request::kFromServer, 64 << 10);
  const auto streams = static_cast<unsigned>(options.Number("--streams", 1, 1, 128));
  const Transfer done = MeasureThroughput(servers, streams, request);
  Line("throughput", servers.front(), request)
      .Add("direction", direction)
      .Add("servers", servers.size())
      .Add("streams", streams)
      .Add("received", done.bytes)
      .Add("seconds", done.seconds)
      .Add("gbit_per_second", 8e-9 * static_cast<double>(done.bytes) / done.seconds)
      .Print();
}

void Run(const Words& words) {
  if (std::ranges::count(words, "--help")) return void(std::fputs(kUsage, stdout));
  const std::string action = words.empty() ? "" : words.front();
  const bool several = action == "ping" || action == "throughput";
  if (!several && action != "serve" && action != "latency") {
    throw UsageError("the actions are serve, ping, latency and throughput. See --help.");
  }
  std::vector<Endpoint> addresses;
  auto word = words.begin() + 1;
  while (word != words.end() && !word->starts_with('-')) {
    addresses.push_back(Endpoint::Parse(*word++));
  }
  if (addresses.empty() || (addresses.size() > 1 && !several)) {
    throw UsageError(action + " takes " + (several ? "addresses" : "one address") +
                     ", before the options. See --help.");
  }
  const Words rest(word, words.end());
  RaiseDescriptorLimit();
  if (action == "latency") return Latency(addresses.front(), rest);
  if (action == "throughput") return Throughput(addresses, rest);
  if (Options(rest, {}, {"--loopback-up"}).Has("--loopback-up")) BringLoopbackUp();
  if (action == "ping") {
    for (const auto& address : addresses) Stream(address, Request());
    return;
  }
  const Listener listener(addresses.front());
  std::printf("listening on %s\n", listener.Where().Text().c_str());
  std::fflush(stdout);
  Serve(listener);
}

}  // namespace
}  // namespace teecost

int main(int argc, char** argv) try {
  std::signal(SIGPIPE, SIG_IGN);
  teecost::Run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "teecost-net: %s\n", error.what());
  return dynamic_cast<const teecost::UsageError*>(&error) ? 2 : 1;
}
