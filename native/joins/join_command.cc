#include <bit>

#include "joins/algorithms.h"
#include "joins/tables.h"
#include "kernels/bench.h"
#include "kernels/commands.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost kernel join [OPTIONS]

Joins two tables of 8-byte tuples, in which each probe row has one partner, and prints a JSON
line per repetition.

  --algorithm NAME      rho (default), pht, mway, inl or crk
  --variant NAME        plain (default); unrolled for rho, pht and crk; tuned for rho and pht
  --build-rows N        default 13107200; at most 4294967294 and what fits in memory
  --probe-rows N        default 52428800
  --keys KIND           dense (default): 1 to the number of build rows; sparse: any 32 bits
  --stride N            multiplies the dense keys (default 1)
  --zipf                skews the probe rows' keys by Zipf's law, with exponent 1
  --seed N              chooses the order of the rows (default 0)
  --result KIND         count (default); or write the matches into memory that is preallocated,
                        or growing as they come
  --queue KIND          the task queue of rho, but for tuned: lock-free (default) or mutex
  --radix-bits N        rho and crk: 2^N partitions, up to 20 bits (default: sized to the cache)
)";

}  // namespace

void JoinCommand(const std::vector<std::string>& words) {
  const auto options =
      ReadOptions(words, kUsage,
                  {"--algorithm", "--variant", "--build-rows", "--probe-rows", "--keys", "--stride",
                   "--seed", "--result", "--queue", "--radix-bits"},
                  {"--zipf"});
  if (!options) return;
  const std::string algorithm =
      options->Choice("--algorithm", {"rho", "pht", "mway", "inl", "crk"});
  const std::string variant = options->Choice("--variant", {"plain", "unrolled", "tuned"});
  const Join join = FindJoin(algorithm, variant);
  const size_t build_rows = options->Number("--build-rows", 13'107'200, 0, kMaxRows);
  const size_t probe_rows = options->Number("--probe-rows", 52'428'800, 0, kMaxRows);
  const std::string keys = options->Choice("--keys", {"dense", "sparse"});
  const KeyPattern pattern{keys == "sparse",
                           static_cast<uint32_t>(options->Number("--stride", 1, 1, UINT32_MAX)),
                           options->Has("--zipf")};
  if (pattern.sparse && options->Has("--stride")) throw UsageError("--stride needs --keys dense.");
  if (build_rows > uint64_t{1} << (32 - std::countr_zero(pattern.stride))) {
    throw UsageError("with this --stride, some of so many keys would be equal. Take an odd one.");
  }
  const auto seed = static_cast<uint32_t>(options->Number("--seed", 0, 0, UINT32_MAX));
  const std::string kind = options->Choice("--result", {"count", "preallocated", "growing"});
  const std::string queue = options->Choice("--queue", {"lock-free", "mutex"});
  if (queue == "mutex" && (algorithm != "rho" || variant == "tuned")) {
    throw UsageError("--queue mutex needs --algorithm rho with --variant plain or unrolled.");
  }
  std::optional<unsigned> radix_bits;
  if (options->Has("--radix-bits")) {
    if (algorithm != "rho" && algorithm != "crk")
      throw UsageError("--radix-bits needs --algorithm rho or crk.");
    radix_bits = options->Number("--radix-bits", 0, 0, 20);
  }
  // In tuples: the input, and beside it two copies or a hash table. A tuned join needs less.
  const size_t rows = build_rows + probe_rows, stored = kind == "count" ? 0 : probe_rows;
  const size_t beside = variant == "tuned"   ? rows * 3 / 2
                        : algorithm == "pht" ? build_rows * 9 / 2
                                             : 2 * rows;
  RequireMemory((rows + beside) * sizeof(Tuple) + stored * sizeof(Match), "a join of so many rows");

  Bench bench(*options, variant == "tuned");
  Team& team = bench.Threads();
  const Tables tables = MakeTables(build_rows, probe_rows, pattern, seed, team, bench.Input());
  Memory results({.keep = kind == "preallocated", .huge_pages = bench.ScratchPolicy().huge_pages});
  if (kind == "preallocated") {
    // Each thread may leave a chunk nearly empty, and each chunk a little of its end.
    std::vector<Array<Match>> chunks((probe_rows + probe_rows / 64) / Output::kChunkRows +
                                     team.Size() + 1);
    for (auto& chunk : chunks) chunk = results.Get<Match>(Output::kChunkRows);
  }
  JsonLine head;
  head.Add("kernel", "join").Add("algorithm", algorithm).Add("variant", variant);
  head.Add("build_rows", build_rows).Add("probe_rows", probe_rows).Add("keys", keys);
  head.Add("result", kind).Add("queue", queue);
  if (pattern.stride != 1) head.Add("stride", pattern.stride);
  if (pattern.zipf) head.Add("skew", "zipf");
  if (radix_bits) head.Add("radix_bits", *radix_bits);
  std::optional<Result> result;
  bench.Repeat(
      head,
      [&](Phases& phases) {
        result.emplace(team.Size(), kind == "count" ? nullptr : &results);
        join(tables.build.span(), tables.probe.span(),
             {team, bench.Scratch(), phases, *result,
              queue == "mutex" ? Queue::kMutex : Queue::kLockFree, radix_bits});
      },
      [&](JsonLine& line) {
        const Answer answer = result->Total();
        line.Add("result_bytes", results.PeakBytes());
        line.Add("matches", answer.matches).Add("checksum", answer.checksum);
        if (result->path) line.Add("path", result->path);
        result.reset();
      });
}

}  // namespace teecost
