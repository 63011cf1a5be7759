// What the multi-threaded kernels share as commands: placement, repetitions and the printed line.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/json_line.h"
#include "common/memory.h"
#include "common/options.h"
#include "common/phases.h"
#include "common/team.h"

namespace teecost {

// A command's own options and the shared ones. With --help, it prints `usage` and gives nothing.
std::optional<Options> ReadOptions(const std::vector<std::string>& words, const char* usage,
                                   std::set<std::string> valued, std::set<std::string> flags = {});

// Throws a UsageError unless this machine has room for `bytes`.
void RequireMemory(size_t bytes, const std::string& what);

class Bench {
 public:
  // `huge_pages` is the default of --huge-pages. A kernel that chooses its own `isa` names it.
  Bench(const Options& options, bool huge_pages, const std::string& isa = "");

  Team& Threads() { return team_; }
  // For the kernel's input, which --data may put outside an enclave.
  Memory& Input() { return input_; }
  // For all that the kernel allocates while it runs, as --allocate says.
  Memory& Scratch() { return scratch_; }
  const MemoryPolicy& ScratchPolicy() const { return policy_; }

  // Runs the warm-ups and repetitions of `run`. After each, `answer` adds the answer to the line
  // and lets go of the result, off the clock. Each repetition prints `head`, the shared fields
  // and that answer.
  void Repeat(const JsonLine& head, const std::function<void(Phases&)>& run,
              const std::function<void(JsonLine&)>& answer);

 private:
  const std::string isa_;
  const MemoryPolicy policy_;
  const uint64_t repetitions_, warmups_;
  const double min_seconds_;
  // In this order: threads inherit the mitigation, the memory policy and the counter.
  const std::string store_bypass_;
  const MissCounter counter_;
  Team team_;
  Memory input_, scratch_;
};

}  // namespace teecost
