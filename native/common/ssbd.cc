#include "common/ssbd.h"

#include <sys/prctl.h>

#include <fstream>

#include "common/options.h"

namespace teecost {

bool SetSsbd(bool on) {
  // A refusal is no failure if the state is right already, so only the state counts.
  const unsigned long wanted = on ? PR_SPEC_DISABLE : PR_SPEC_ENABLE;
  prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, wanted, 0UL, 0UL);
  const std::string state = SsbdState();
  return on ? state.ends_with("mitigated") : state == "thread vulnerable" || state == "vulnerable";
}

std::string SsbdState() {
  const std::string key = "Speculation_Store_Bypass:\t";
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return "unknown";
}

void RequireSsbd() {
  if (!SetSsbd(true)) {
    throw UsageError("--ssbd: the kernel reports '" + SsbdState() +
                     "' and cannot turn the mitigation on. Leave the option out.");
  }
}

}  // namespace teecost
