#include <algorithm>

#include "kernels/bench.h"
#include "kernels/commands.h"
#include "scans/random_access.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost kernel random [OPTIONS]

Accesses 8 bytes at random places of an array, on one thread, and prints a JSON line per
repetition.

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
  if (write) {
    std::ranges::fill(words, 0);
    bench.Repeat(
        head, [&](Phases&) { WriteRandomly(words.span(), accesses); },
        [&](JsonLine& line) { line.Add("checksum", WeightedSum(words.span())); });
  } else {
    FillForReads(words.span());
    uint64_t sum = 0;
    bench.Repeat(
        head, [&](Phases&) { sum = ReadRandomly(words.span(), accesses); },
        [&](JsonLine& line) { line.Add("checksum", sum); });
  }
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
  if (options->Number("--threads", 1, 1, 1024) != 1) {
    throw UsageError("random accesses run on one thread. Leave out --threads.");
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
