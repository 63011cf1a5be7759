#include "launch/descendants.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>
#include <chrono>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <vector>

#include "common/clock.h"

namespace teecost {
namespace {

namespace fs = std::filesystem;

// Long enough for a database to shut down cleanly, short enough to wait for after Ctrl-C.
constexpr std::chrono::seconds kGrace{5};

// Every process of the machine, under the id of its parent.
std::multimap<pid_t, pid_t> ByParent() {
  std::multimap<pid_t, pid_t> processes;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    if (!std::isdigit(entry.path().filename().c_str()[0])) continue;
    std::ifstream file(entry.path() / "stat");
    std::string line;
    if (!std::getline(file, line) || line.rfind(')') == std::string::npos) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent;
    processes.emplace(parent, std::stoi(line));
  }
  return processes;
}

// Takes them out of `processes`, so that no walk of the tree can come round to them again.
std::vector<pid_t> TakeChildren(std::multimap<pid_t, pid_t>& processes, pid_t parent) {
  std::vector<pid_t> children;
  while (const auto child = processes.extract(parent)) children.push_back(child.mapped());
  return children;
}

bool Holds(const fs::path& process, const fs::path& marker) {
  std::error_code gone, unreadable;
  for (fs::directory_iterator file(process / "fd", gone); !gone && file != fs::end(file);
       file.increment(gone)) {
    if (fs::read_symlink(*file, unreadable) == marker) return true;
  }
  return false;
}

}  // namespace

std::vector<pid_t> Descendants() {
  auto processes = ByParent();
  std::vector<pid_t> found = TakeChildren(processes, getpid());
  for (size_t next = 0; next < found.size(); ++next) {
    for (const pid_t child : TakeChildren(processes, found[next])) found.push_back(child);
  }
  return found;
}

// As a subreaper we inherit every orphan, even one in a session of its own. A child's id cannot
// be reused before we reap it, so no signal reaches a stranger.
void EndDescendants() {
  const auto deadline = Clock::now() + kGrace;
  std::set<pid_t> asked;
  for (pid_t reaped; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    auto processes = ByParent();
    for (const pid_t child : TakeChildren(processes, getpid())) {
      if (Clock::now() > deadline) {
        kill(child, SIGKILL);
      } else if (asked.insert(child).second) {
        kill(child, SIGTERM);
      }
    }
    usleep(10'000);
  }
}

void KillHolders(const fs::path& marker) {
  const auto deadline = Clock::now() + kGrace;
  for (bool found = true; found && Clock::now() < deadline; usleep(10'000)) {
    found = false;
    for (const auto& entry : fs::directory_iterator("/proc")) {
      const std::string name = entry.path().filename();
      if (std::isdigit(name[0]) && std::stoi(name) != getpid() && Holds(entry, marker)) {
        found |= kill(std::stoi(name), SIGKILL) == 0;
      }
    }
  }
}

}  // namespace teecost
