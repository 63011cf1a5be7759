// The bare-metal host's half of a launched guest. Its files are in the current folder.
//
//   teecost-guest keep --name NAME --port UDP --owner TEXT --grace SECONDS -- QEMU...
//     Runs QEMU. When NAME arrives at that port of the loopback, writes the seconds since QEMU's
//     start and its resident size to `booted`. Ends QEMU once the host's lock has not been the
//     owner's for the time of grace, since the controller is then dead.
//   teecost-guest qmp -- REQUEST...
//     Sends each request to the socket `qmp`, and prints the reply to each.
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "common/clock.h"
#include "common/options.h"
#include "launch/address.h"

namespace teecost {
namespace {

template <class Number>
Number Checked(Number result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

int Listen(uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int udp = Checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
  Checked(bind(udp, reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "UDP port " + std::to_string(port));
  return udp;
}

void Report(double seconds, pid_t qemu) {
  std::ifstream status("/proc/" + std::to_string(qemu) + "/status");
  uint64_t kib = 0;
  for (std::string word; status >> word && word != "VmRSS:";) continue;
  status >> kib;
  std::ofstream("booted.partial") << std::fixed << "{\"seconds\": " << seconds
                                  << ", \"resident_bytes\": " << kib * 1024 << "}\n";
  std::rename("booted.partial", "booted");
}

bool HasLock(const std::string& owner) {
  const int peer = NewSocket();
  const bool has = AtName(connect, peer, kHostLock) && Exchange(peer, "a guest") == owner;
  close(peer);
  return has;
}

int Keep(const Options& options) {
  if (options.Command().empty()) throw UsageError("QEMU's command has to follow --");
  const std::string packet = options.Text("--name", "") + "\n";
  const std::string owner = options.Text("--owner", "").substr(0, kOwnerLength);
  const auto grace = static_cast<double>(options.Number("--grace", 60, 1, 1ULL << 32));
  int udp = Listen(static_cast<uint16_t>(options.Number("--port", 0, 1, 65'535)));
  sigset_t handled, before;
  sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGTERM}) sigaddset(&handled, number);
  sigprocmask(SIG_BLOCK, &handled, &before);
  const int signals = Checked(signalfd(-1, &handled, SFD_CLOEXEC), "signalfd");

  const auto start = Clock::now();
  const pid_t qemu = Checked(fork(), "fork");
  if (qemu == 0) {
    prctl(PR_SET_PDEATHSIG, static_cast<unsigned long>(SIGKILL));
    sigprocmask(SIG_SETMASK, &before, nullptr);
    Exec(options.Command());
  }
  // Seldom, since each question wakes a process beside a measurement.
  const int interval = static_cast<int>(std::min(grace / 4, 30.0) * 1000);
  int status = 0;
  for (auto owned = start; waitpid(qemu, &status, WNOHANG) != qemu;) {
    pollfd watched[] = {{udp, POLLIN, 0}, {signals, POLLIN, 0}};
    if (poll(watched, 2, interval) == 0) {
      if (HasLock(owner)) owned = Clock::now();
      if (SecondsSince(owned) > grace) kill(qemu, SIGTERM);
    }
    if (char data[256]; watched[0].revents) {
      const double seconds = SecondsSince(start);
      const ssize_t size = recv(udp, data, sizeof data, 0);
      if (size > 0 && std::string(data, static_cast<size_t>(size)) == packet) {
        close(udp);  // for the next guest, which may start as soon as the report is there
        udp = -1;
        Report(seconds, qemu);
      }
    }
    if (signalfd_siginfo info; watched[1].revents && read(signals, &info, sizeof info) > 0) {
      if (info.ssi_signo == SIGTERM) kill(qemu, SIGTERM);
    }
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int Qmp(const Options& options) {
  // By a relative name, since a socket's path may have only 107 bytes.
  const sockaddr_un address{AF_UNIX, "qmp"};
  const int peer = Checked(socket(AF_UNIX, SOCK_STREAM, 0), "socket");
  Checked(connect(peer, reinterpret_cast<const sockaddr*>(&address), sizeof address), "QMP");
  for (const std::string& request : options.Command()) {
    Checked(send(peer, request.data(), request.size(), MSG_NOSIGNAL), "QMP");
    // The greeting and events come in between.
    for (std::string line; !line.starts_with("{\"return\"") && !line.starts_with("{\"error\"");) {
      line.clear();
      for (char next = 0; next != '\n'; line += next) {
        if (read(peer, &next, 1) != 1) throw std::runtime_error("QEMU closed QMP");
      }
      std::fputs(line.c_str(), stdout);
    }
  }
  return 0;
}

}  // namespace
}  // namespace teecost

int main(int argc, char** argv) try {
  const std::string action = argc > 1 ? argv[1] : "";
  if (action == "keep") {
    return teecost::Keep({{argv + 2, argv + argc}, {"--name", "--port", "--owner", "--grace"}, {}});
  }
  if (action == "qmp") return teecost::Qmp({{argv + 2, argv + argc}, {}, {}});
  throw teecost::UsageError("the actions are keep and qmp.");
} catch (const std::exception& error) {
  std::fprintf(stderr, "teecost-guest: %s\n", error.what());
  return 125;
}
