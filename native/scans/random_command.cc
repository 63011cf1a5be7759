#include <algorithm>
#include <atomic>

#include "kernels/bench.h"
#include "kernels/commands.h"
#include "scans/random_access.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost kernel random [OPTIONS]

Accesses 8 bytes at random places of an array, and prints a JSON line per repetition. Threads
share the array and the accesses. A chase has one thread.

  --access KIND         read (default) or write: independent accesses; chase: each reads the
                        address of the next, which gives the latency
  --bytes N             a multiple of 64, up to 32 GiB (default 268435456)
  --accesses N          in each repetition (default 10000000)
)";

void RepeatChase(Bench& bench, const JsonLine& head, size_t bytes, uint64_t accesses) {
  const Array<Link> lines = bench.Input().Get<Link>(bytes / sizeof(Link));
  // Each repetition goes on from the last, or a short one would find its lines in the cache.
  const Link* from = MakeCycle(lines.span());
  const Link* to = from;
  bench.Repeat(
      head, [&](Phases&) { to = Chase(from, accesses); },
      [&](JsonLine& line) {
        line.Add("checksum", (to->rank + lines.size() - from->rank) % lines.size());
        from = to;
      });
}

void RepeatIndependent(Bench& bench, const JsonLine& head, size_t bytes, uint64_t accesses,
                       bool write) {
  const Array<uint64_t> words = bench.Input().Get<uint64_t>(bytes / sizeof(uint64_t));
  Team& team = bench.Threads();
  std::atomic<uint64_t> sum = 0;
  const auto access = [&](size_t thread) {
    const Range own = Share(accesses, thread, team.Size());
    if (!write) {
      sum += ReadRandomly(words.span(), own.size(), own.begin);
    } else if (team.Size() == 1) {
      WriteRandomly(words.span(), accesses);
    } else {
      MarkRandomly(words.span(), own.size(), own.begin);
    }
  };
  write ? void(std::ranges::fill(words, 0)) : FillForReads(words.span());
  bench.Repeat(
      head, [&](Phases&) { team.Run(access); },
      [&](JsonLine& line) {
        line.Add("checksum", write ? WeightedSum(words.span()) : sum.exchange(0));
      });
}

}  // namespace

void RandomCommand(const std::vector<std::string>& words) {
  const auto options = ReadOptions(words, kUsage, {"--access", "--bytes", "--accesses"});
  if (!options) return;
  const std::string access = options->Choice("--access", {"read", "write", "chase"});
  const size_t bytes =
      options->Number("--bytes", 256 << 20, sizeof(Link), kMaxRandomWords * sizeof(uint64_t));
  const uint64_t accesses = options->Number("--accesses", 10'000'000, 1, uint64_t{1} << 40);
  if (bytes % sizeof(Link) != 0) {
    throw UsageError("--bytes is " + std::to_string(bytes) + ". Give a multiple of 64.");
  }
  if (access == "chase" && options->Number("--threads", 1, 1, 1024) != 1) {
    throw UsageError("a chase runs on one thread. Leave out --threads.");
  }
  if (options->Text("--allocate", "") == "during") {
    throw UsageError("the array is allocated before the accesses start. Leave out --allocate.");
  }
  RequireMemory(bytes, "an array of so many bytes");

  Bench bench(*options, false);
  JsonLine head;
  head.Add("kernel", "random").Add("access", access).Add("bytes", bytes).Add("accesses", accesses);
  if (access == "chase") return RepeatChase(bench, head, bytes, accesses);
  RepeatIndependent(bench, head, bytes, accesses, access == "write");
}

}  // namespace teecost
