#include "kernels/bench.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "common/clock.h"
#include "common/enclave.h"
#include "common/isa.h"
#include "common/ssbd.h"

namespace teecost {
namespace {

// Over so many steps of the clock, its rounding is at most 1 % of a time.
constexpr double kMinSteps = 100;
// Looping ends after this many times --min-ms, even if most of that was untimed.
constexpr double kMostUntimed = 10;

constexpr char kSharedUsage[] =
    R"(  --threads N           1 to 1024 (default 1)
  --cpus LIST           pin the threads to these CPUs in turn, as in 0-3,8; `none` pins nothing
                        (default: those that this process may use)
  --memory-node N       take all memory from this NUMA node
  --data WHERE          inside (default), or outside: the input is shared memory, which an
                        enclave does not protect
  --allocate WHEN       working memory is there before (default) the clock starts, or is
                        mapped during the run
  --huge-pages on|off   ask for transparent huge pages (default: on for the variant tuned)
  --isa NAME            the instruction set (default: the best that this CPU has)
  --repetitions N       default 3
  --warmups N           untimed repetitions before those (default 1)
  --min-ms N            loop a repetition until it has lasted so long, and 100 steps of the
                        clock, and print the mean of its `loops` (default 0: do not loop)
  --ssbd                disable speculative store bypass, as SGX does
)";

std::vector<int> Cpus(const Options& options) {
  if (!options.Has("--cpus")) return AllowedCpus();
  const std::string list = options.Text("--cpus", "");
  std::vector<int> cpus;
  if (list == "none") return cpus;
  std::istringstream text(list + ",");
  for (int first = 0; text >> first;) {
    int last = first;
    if (text.peek() == '-') text.ignore() >> last;
    if (first < 0 || last < first || last >= CPU_SETSIZE || text.get() != ',') break;
    while (first <= last) cpus.push_back(first++);
    if (text.peek() == EOF) return cpus;
  }
  throw UsageError("--cpus is '" + list + "'. Give numbers and ranges, as in 0-3,8, or none.");
}

std::string ChooseIsa(const Options& options) {
  if (options.Has("--isa")) RequireHighway("--isa");
  if (Isas().empty()) return "scalar";
  const std::string isa = options.Choice("--isa", Isas());
  UseIsa(isa);
  return isa;
}

MemoryPolicy ChoosePolicy(const Options& options, bool huge_pages) {
  if (options.Has("--huge-pages"))
    huge_pages = options.Choice("--huge-pages", {"on", "off"}) == "on";
  return {.keep = options.Choice("--allocate", {"before", "during"}) == "before",
          .huge_pages = huge_pages};
}

// Sets what the threads are to inherit, and gives the state of the mitigation.
std::string SetUpProcess(const Options& options) {
  if (options.Has("--memory-node")) {
    const uint64_t nodes = uint64_t{1} << options.Number("--memory-node", 0, 0, 63);
    // Gramine has no such call. There the launcher has bound the whole process.
    if (syscall(SYS_set_mempolicy, MPOL_BIND, &nodes, 65) != 0 && errno != ENOSYS) {
      throw UsageError("--memory-node " + options.Text("--memory-node", "") + ": " +
                       std::strerror(errno) + ". See /sys/devices/system/node for the nodes.");
    }
  }
  if (options.Has("--ssbd")) RequireSsbd();
  return SsbdState();
}

}  // namespace

std::optional<Options> ReadOptions(const std::vector<std::string>& words, const char* usage,
                                   std::set<std::string> valued, std::set<std::string> flags) {
  valued.insert({"--threads", "--cpus", "--memory-node", "--data", "--allocate", "--huge-pages",
                 "--isa", "--repetitions", "--warmups", "--min-ms"});
  flags.insert({"--ssbd", "--help", "-h"});
  Options options(words, valued, flags);
  if (!options.Command().empty()) {
    throw UsageError("a kernel takes options only. Leave out -- and what follows it.");
  }
  if (!options.Has("--help") && !options.Has("-h")) return options;
  std::printf("%s%s", usage, kSharedUsage);
  return {};
}

void RequireMemory(size_t bytes, const std::string& what) {
  // Gramine reports the enclave's size, which leaves out the data outside it.
  if (InEnclave()) return;
  auto memory = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  // Huge pages that are set aside, such as those of Nitro's pool, are not ours to take.
  std::ifstream meminfo("/proc/meminfo");
  for (std::string line; std::getline(meminfo, line);) {
    if (line.starts_with("Hugetlb:")) memory -= std::min(memory, std::stoul(line.substr(8)) << 10);
  }
  if (bytes > memory / 10 * 9) {
    throw UsageError(what + " needs " + std::to_string(bytes >> 20) +
                     " MiB, and this machine has " + std::to_string(memory >> 20) + ". Use fewer.");
  }
}

Bench::Bench(const Options& options, bool huge_pages, const std::string& isa)
    : isa_(isa.empty() ? ChooseIsa(options) : isa),
      policy_(ChoosePolicy(options, huge_pages)),
      repetitions_(options.Number("--repetitions", 3, 1, 1'000'000)),
      warmups_(options.Number("--warmups", 1, 0, 1'000'000)),
      min_seconds_(static_cast<double>(options.Number("--min-ms", 0, 0, 3'600'000)) / 1000),
      store_bypass_(SetUpProcess(options)),
      team_(options.Number("--threads", 1, 1, 1024), Cpus(options)),
      input_({.huge_pages = policy_.huge_pages,
              .outside = options.Choice("--data", {"inside", "outside"}) == "outside"}),
      scratch_(policy_) {}

void Bench::Repeat(const JsonLine& head, const std::function<void(Phases&)>& run,
                   const std::function<void(JsonLine&)>& answer) {
  const double resolution = ClockResolution();
  const double enough = min_seconds_ > 0 ? std::max(min_seconds_, kMinSteps * resolution) : 0;
  for (uint64_t i = 0; i < warmups_ + repetitions_; ++i) {
    Phases phases(&counter_);
    const size_t mapped = scratch_.TotalBytes();
    const auto first = Clock::now();
    double seconds = 0;
    uint64_t loops = 0;
    while (true) {
      const auto start = Clock::now();
      run(phases);
      seconds += SecondsSince(start) - std::exchange(phases.untimed, 0);
      ++loops;
      if (i < warmups_ || seconds >= enough || SecondsSince(first) >= kMostUntimed * enough) break;
      JsonLine unprinted;
      answer(unprinted);
    }
    for (auto& [name, time] : phases.seconds) time /= static_cast<double>(loops);
    for (auto& [name, count] : phases.misses) count /= loops;

    JsonLine line = head;
    line.Add("threads", team_.Size()).Add("isa", isa_).Add("store_bypass", store_bypass_);
    line.Add("huge_pages", policy_.huge_pages ? "on" : "off");
    line.Add("clock_resolution", resolution).Add("loops", loops);
    line.Add("seconds", seconds / static_cast<double>(loops));
    line.Add("phases", phases.seconds).Add("cache_misses", phases.misses);
    line.Add("peak_bytes", input_.PeakBytes() + scratch_.PeakBytes());
    line.Add("mapped_bytes", (scratch_.TotalBytes() - mapped) / loops);
    answer(line);
    if (i >= warmups_) line.Print();
  }
}

}  // namespace teecost
