#include <csignal>
#include <cstdio>

#include "common/options.h"
#include "proxy/proxy.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost-proxy LISTEN CONNECT [OPTIONS]

Relays each connection that comes to LISTEN to CONNECT. Each of the two is
tcp:HOST:PORT, unix:PATH or vsock:CID:PORT. To listen, CID may be `any`, and a TCP port 0.

  --threads N           threads that relay (1)
  --max-connections N   further clients wait until one ends (10000)
  --retry-ms N          how long to try again while the backend's backlog is full (2000)
  --drain-ms N          how long open connections may go on after SIGTERM or SIGINT (2000)
  --busy-poll-us N      how long to look for more work before sleeping (0)
  --loopback-up         first bring the loopback interface up, as an enclave needs
)";
constexpr uint64_t kHourMs = 3'600'000;

std::atomic<Proxy*> running;

void Serve(const std::vector<std::string>& words) {
  const std::set<std::string> valued = {"--threads", "--max-connections", "--retry-ms",
                                        "--drain-ms", "--busy-poll-us"};
  std::vector<std::string> addresses, rest;
  for (const auto& word : words) {
    const bool is_value = !rest.empty() && valued.contains(rest.back());
    (is_value || word.starts_with('-') ? rest : addresses).push_back(word);
  }
  const Options options(rest, valued, {"--loopback-up", "--help", "-h"});
  if (options.Has("--help") || options.Has("-h")) return void(std::fputs(kUsage, stdout));
  if (addresses.size() != 2 || !options.Command().empty())
    throw UsageError("give two addresses, LISTEN and CONNECT. See --help.");

  ProxySettings settings{Endpoint::Parse(addresses[0]), Endpoint::Parse(addresses[1])};
  if (!settings.connect.IsPeer()) {
    throw UsageError("cannot connect to " + addresses[1] +
                     ". Give the backend's own CID and port.");
  }
  if (settings.listen.Receives(settings.connect)) {
    throw UsageError("it would connect to itself. Give the backend's address as CONNECT.");
  }
  const auto set = [&]<class Duration>(Duration& value, const std::string& name) {
    value = Duration(options.Number(name, static_cast<uint64_t>(value.count()), 0, kHourMs));
  };
  set(settings.retry, "--retry-ms");
  set(settings.drain, "--drain-ms");
  set(settings.busy_poll, "--busy-poll-us");
  settings.threads = static_cast<unsigned>(options.Number("--threads", settings.threads, 1, 256));
  settings.connections = static_cast<unsigned>(
      options.Number("--max-connections", settings.connections, 1, 1'000'000));

  if (options.Has("--loopback-up")) BringLoopbackUp();
  RaiseDescriptorLimit();
  Proxy proxy(settings);
  running = &proxy;
  std::signal(SIGPIPE, SIG_IGN);  // of a log that nobody reads any more
  for (const int number : {SIGTERM, SIGINT})
    std::signal(number, [](int) { running.load()->Stop(); });
  std::printf("listening on %s\n", proxy.Where().Text().c_str());
  std::fflush(stdout);
  proxy.Run();
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, SIG_IGN);
}

}  // namespace
}  // namespace teecost

int main(int argc, char** argv) try {
  teecost::Serve({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "teecost-proxy: %s\n", error.what());
  return dynamic_cast<const teecost::UsageError*>(&error) ? 2 : 1;
}
