#include "launch/descendants.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>
#include <chrono>
#include <fstream>
#include <set>
#include <sstream>
#include <vector>

#include "common/clock.h"

namespace teecost {
namespace {

namespace fs = std::filesystem;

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

bool Holds(const fs::path& process, const fs::path& marker) {
  std::error_code gone, unreadable;
  for (fs::directory_iterator file(process / "fd", gone); !gone && file != fs::end(file);
       file.increment(gone)) {
    if (fs::read_symlink(*file, unreadable) == marker) return true;
  }
  return false;
}

}  // namespace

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
