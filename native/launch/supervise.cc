// A run lives in the current folder, whatever becomes of the connection that started it.
//
//   teecost-supervise start --limit SECONDS -- COMMAND...   returns once COMMAND has started
//   teecost-supervise wait                                  returns once nothing of it is left
//   teecost-supervise running                               succeeds if it has not ended
//   teecost-supervise watch FOLDER...                       returns once one of them has ended
//   teecost-supervise counters                              succeeds if start can take --counters
//   teecost-supervise stop                                  ends it, then waits
//
// Files: `alive` (locked while the supervisor lives), `group` (COMMAND's process group),
// output/stdout, output/stderr, and at the end `usage`, which says as JSON what happened.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "common/clock.h"
#include "common/options.h"
#include "launch/address.h"
#include "launch/descendants.h"
#include "launch/kernel_log.h"
#include "launch/resources.h"
#include "launch/swiotlb_use.h"

namespace teecost {
namespace {

int Checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

struct flock WholeFile() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

double Now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

struct Ending {
  const char* how;
  int status = -1;
};

// What a run may leave in output/. Of a file beyond that, only the start is kept.
constexpr uintmax_t kMostOutput = 64 << 20, kKeptOutput = 64 << 10;

bool ExceedsOutput(bool cut) {
  uintmax_t total = 0;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator("output", error)) {
    const uintmax_t size = file.file_size(error);
    if (error) continue;
    total += size;
    if (cut && size > kKeptOutput) std::filesystem::resize_file(file, kKeptOutput, error);
  }
  return total > kMostOutput;
}

Ending Watch(pid_t child, int signals, int alive, Clock::time_point deadline,
             Resources& resources) {
  // The pauses grow, so that a look falls into the last third of a run however short it is.
  for (int64_t pause_ms = 2;; pause_ms = std::min<int64_t>(pause_ms * 3 / 2, 1000)) {
    resources.LookForHugePages();
    // Without its folder, nobody could find this run to stop it.
    if (struct stat file; fstat(alive, &file) == 0 && file.st_nlink == 0) return {"interrupted"};
    if (ExceedsOutput(false)) return {"output limit"};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return {"time limit"};
    pollfd watched{signals, POLLIN, 0};
    if (poll(&watched, 1, static_cast<int>(std::min<int64_t>(left.count(), pause_ms))) <= 0)
      continue;
    if (signalfd_siginfo info; read(signals, &info, sizeof info) > 0) {
      if (int status; waitpid(child, &status, WNOHANG) == child) {
        return {"exited", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
      }
      if (info.ssi_signo != SIGCHLD) return {"interrupted"};
    }
  }
}

// Writes a byte to `started` once the command runs.
void Supervise(const std::vector<std::string>& command, std::chrono::seconds limit, bool counters,
               int started) {
  sigset_t handled, before;
  sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&handled, number);
  sigprocmask(SIG_BLOCK, &handled, &before);
  const int signals = Checked(signalfd(-1, &handled, SFD_CLOEXEC), "signalfd");
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1UL);
  // The command inherits this file but not its lock; see KillHolders.
  auto lock = WholeFile();
  const int alive = Checked(open("alive", O_RDWR | O_CREAT, 0600), "alive");
  Checked(fcntl(alive, F_SETLK, &lock), "lock");
  // Tells the next campaign, whoever's it is, that this machine is still busy.
  AtName(bind, NewSocket(), "teecost-run-" + std::to_string(getpid()));
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
  const int out = Checked(open("output/stdout", flags, 0666), "output/stdout");
  const int err = Checked(open("output/stderr", flags, 0666), "output/stderr");
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);

  const KernelLog log;
  const SwiotlbUse swiotlb;
  double load = 0;
  getloadavg(&load, 1);
  Resources resources(counters);
  const double began = Now();
  const auto start = Clock::now();
  const pid_t child = Checked(fork(), "fork");
  if (child == 0) {
    setpgid(0, 0);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    Exec(command);
  }
  std::ofstream("group") << child << '\n';
  signal(SIGPIPE, SIG_IGN);
  [[maybe_unused]] const auto told = write(started, "", 1);
  Ending ending = Watch(child, signals, alive, start + limit, resources);
  const double wall = SecondsSince(start);
  EndDescendants();
  if (ExceedsOutput(false) && ExceedsOutput(true)) ending = {"output limit"};

  JsonLine counted;
  resources.AddTo(counted);
  std::ofstream report("usage.partial");
  report << std::fixed << "{\"ended\": \"" << ending.how
         << "\", \"exit_status\": " << (ending.status < 0 ? "null" : std::to_string(ending.status))
         << ", \"began\": " << began << ", \"wall_seconds\": " << wall
         << ", \"load_average\": " << load << ", \"swiotlb\": " << log.Swiotlb()
         << ", \"swiotlb_peak\": " << swiotlb.Peak() << ", " << counted.Text().substr(1) << '\n';
  report.close();
  if (report) std::rename("usage.partial", "usage");
}

int Start(const Options& options) {
  if (!options.Has("--limit") || options.Command().empty()) {
    throw UsageError("usage: start --limit SECONDS -- COMMAND...");
  }
  const std::chrono::seconds limit(options.Number("--limit", 0, 1, 365 * 24 * 3600));
  int started[2];
  Checked(pipe2(started, O_CLOEXEC), "pipe");
  if (Checked(fork(), "fork") == 0) {
    Supervise(options.Command(), limit, options.Has("--counters"), started[1]);
    return 0;
  }
  close(started[1]);
  char byte;
  return read(started[0], &byte, 1) == 1 ? 0 : 125;
}

// The lock names its holder, so the id cannot be a stale one. 0 if there is none.
pid_t Supervisor(int alive) {
  auto holder = WholeFile();
  return fcntl(alive, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK ? holder.l_pid : 0;
}

// A look costs one system call for each run and starts no process, so it disturbs no timing.
int WatchAll(const std::vector<std::string>& folders) {
  std::vector<int> runs;
  for (const std::string& folder : folders)
    runs.push_back(open((folder + "/alive").c_str(), O_RDWR));
  while (std::ranges::all_of(runs, Supervisor)) usleep(20'000);
  return 0;
}

int Wait(bool stop) {
  const int alive = open("alive", O_RDWR);
  if (alive < 0) return 0;
  if (const pid_t pid = Supervisor(alive); stop && pid > 0) kill(pid, SIGTERM);
  auto lock = WholeFile();
  Checked(fcntl(alive, F_SETLKW, &lock), "lock");
  close(alive);
  if (!std::filesystem::exists("usage")) KillHolders(std::filesystem::canonical("alive"));
  return 0;
}

}  // namespace
}  // namespace teecost

int main(int argc, char** argv) try {
  const std::string action = argc > 1 ? argv[1] : "";
  if (action == "start")
    return teecost::Start({{argv + 2, argv + argc}, {"--limit"}, {"--counters"}});
  if (action == "counters") return teecost::HasHardwareCounters() ? 0 : 1;
  if (action == "wait" || action == "stop") return teecost::Wait(action == "stop");
  if (action == "watch" && argc > 2) return teecost::WatchAll({argv + 2, argv + argc});
  if (action == "running") return teecost::Supervisor(open("alive", O_RDWR)) > 0 ? 0 : 1;
  throw teecost::UsageError("the actions are start, wait, watch, running, counters and stop.");
} catch (const std::exception& error) {
  std::fprintf(stderr, "teecost-supervise: %s\n", error.what());
  return 125;
}
