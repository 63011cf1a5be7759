// teecost-supervise --limit SECONDS --report FILE -- COMMAND...
//
// Runs COMMAND until it exits, the limit passes, a signal arrives or standard input closes (which
// is how a host learns that its controller is gone). Then it ends all that COMMAND left behind,
// and writes what happened to FILE as JSON.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "common/options.h"

namespace {

using Clock = std::chrono::steady_clock;

// Long enough for a database to shut down cleanly, short enough to wait for after Ctrl-C.
constexpr std::chrono::seconds kGrace{5};

std::vector<pid_t> Children() {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::ifstream file(entry.path() / "stat");
    std::string line;
    if (!std::getline(file, line) || line.rfind(')') == std::string::npos) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent;
    if (parent == getpid()) children.push_back(std::stoi(line));
  }
  return children;
}

// As a subreaper we inherit every orphan, even one in a session of its own. A child's id cannot
// be reused before we reap it, so no signal reaches a stranger.
void EndDescendants() {
  const auto deadline = Clock::now() + kGrace;
  std::set<pid_t> asked;
  for (pid_t reaped; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    for (const pid_t child : Children()) {
      if (Clock::now() > deadline) {
        kill(child, SIGKILL);
      } else if (asked.insert(child).second) {
        kill(child, SIGTERM);
      }
    }
    usleep(10'000);
  }
}

struct Ending {
  const char* how;
  int status = -1;
};

Ending Wait(pid_t child, int signals, Clock::time_point deadline) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return {"time limit"};
    pollfd watched[] = {{signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    if (poll(watched, 2, static_cast<int>(std::min<int64_t>(left.count(), 60'000))) <= 0) continue;
    if (signalfd_siginfo info; watched[0].revents && read(signals, &info, sizeof info) > 0) {
      if (info.ssi_signo != SIGCHLD) return {"interrupted"};
      if (int status; waitpid(child, &status, WNOHANG) == child) {
        return {"exited", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
      }
    }
    if (char byte; watched[1].revents && read(STDIN_FILENO, &byte, 1) <= 0) return {"interrupted"};
  }
}

double Seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

int main(int argc, char** argv) try {
  const teecost::Options options({argv + 1, argv + argc}, {"--limit", "--report"}, {});
  if (!options.Has("--limit") || !options.Has("--report") || options.Command().empty()) {
    throw teecost::UsageError("usage: --limit SECONDS --report FILE -- COMMAND...");
  }
  const std::chrono::seconds limit(options.Number("--limit", 0, 1, 365 * 24 * 3600));

  sigset_t handled, before;
  sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&handled, number);
  sigprocmask(SIG_BLOCK, &handled, &before);
  const int signals = signalfd(-1, &handled, SFD_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1UL);

  const auto start = Clock::now();
  const pid_t child = signals < 0 ? -1 : fork();
  if (child < 0) throw std::runtime_error("cannot start a process");
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    teecost::Exec(options.Command());
  }
  const Ending ending = Wait(child, signals, start + limit);
  const std::chrono::duration<double> wall = Clock::now() - start;
  EndDescendants();

  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  std::ofstream report(options.Text("--report", ""));
  report << "{\"ended\": \"" << ending.how
         << "\", \"exit_status\": " << (ending.status < 0 ? "null" : std::to_string(ending.status))
         << ", \"wall_seconds\": " << wall.count()
         << ", \"cpu_seconds\": " << Seconds(usage.ru_utime) + Seconds(usage.ru_stime) << "}\n";
  report.close();
  if (!report) throw std::runtime_error("cannot write " + options.Text("--report", ""));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "teecost-supervise: %s\n", error.what());
  return 125;
}
