#include <algorithm>
#include <bit>

#include "common/options.h"
#include "kernels/bench.h"
#include "kernels/commands.h"
#include "kernels/histogram.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost kernel histogram [OPTIONS]

Counts 8-byte tuples by radix, and prints a JSON line per repetition. Each thread counts its
share of the rows into bins of its own. Only the variant simd takes --isa.

  --variant NAME        plain (default), unrolled or simd
  --unroll N            unrolled: keys per step, 1 to 16; simd: groups of 8 keys, 1 to 8 (default 8)
  --rows N              default 65536000, at most 4294967295 and what fits in memory
  --bins N              a power of two up to 16777216 (default 32)
  --shift N             low key bits to skip (default 0)
  --seed N              row i has the key scramble(seed + i) (default 0)
)";

struct Variant {
  std::string name;
  size_t unroll;
  std::string isa;
  Histogram run;
};

Variant ChooseVariant(const Options& options) {
  const std::string name = options.Text("--variant", "plain");
  if (name != "plain" && name != "unrolled" && name != "simd") {
    throw UsageError("--variant is '" + name + "'. Use plain, unrolled or simd.");
  }
  if (name != "simd" && options.Has("--isa")) throw UsageError("--isa needs --variant simd.");
  if (name == "plain") {
    if (options.Text("--unroll", "1") != "1") {
      throw UsageError("--unroll needs --variant unrolled or --variant simd.");
    }
    return {name, 1, "scalar", PlainHistogram};
  }
  if (name == "unrolled") {
    const size_t factor = options.Number("--unroll", 8, 1, kMaxUnroll);
    return {name, factor, "scalar", UnrolledHistogram(factor)};
  }
  const auto targets = SimdTargets();
  if (targets.empty()) {
    throw UsageError("the simd variant needs Highway (libhwy), which this build did not find.");
  }
  const std::string isa = options.Text("--isa", targets.front());
  if (std::ranges::find(targets, isa) == targets.end()) {
    std::string known;
    for (const auto& target : targets) known.append(" ").append(target);
    throw UsageError("--isa is '" + isa + "'. This CPU has:" + known);
  }
  const size_t factor = options.Number("--unroll", 8, 1, kMaxSimdUnroll);
  return {name, factor, isa, SimdHistogram(factor, isa)};
}

// Each bin has a weight of its own, so a count in the wrong bin changes the sum.
uint32_t Checksum(std::span<const uint32_t> counts) {
  uint32_t sum = 0;
  for (uint32_t bin = 0; bin < counts.size(); ++bin) sum += counts[bin] * Scramble(bin + 1);
  return sum;
}

}  // namespace

void HistogramCommand(const std::vector<std::string>& words) {
  const auto read = ReadOptions(words, kUsage,
                                {"--variant", "--unroll", "--rows", "--bins", "--shift", "--seed"});
  if (!read) return;
  const Options& options = *read;
  const Variant variant = ChooseVariant(options);
  const size_t size = options.Number("--rows", 65'536'000, 0, UINT32_MAX);
  const auto bins = static_cast<uint32_t>(options.Number("--bins", 32, 1, 1 << 24));
  if (!std::has_single_bit(bins)) throw UsageError("--bins must be a power of two, such as 32.");
  const auto most_shift = static_cast<uint64_t>(std::min(31, 32 - std::countr_zero(bins)));
  const auto shift = static_cast<uint32_t>(options.Number("--shift", 0, 0, most_shift));
  const auto seed = static_cast<uint32_t>(options.Number("--seed", 0, 0, UINT32_MAX));
  RequireMemory(size * sizeof(Tuple), "--rows");

  Bench bench(options, false, variant.isa);
  Team& team = bench.Threads();
  const Array<Tuple> rows = bench.Input().Get<Tuple>(size);
  for (uint32_t i = 0; i < size; ++i) rows[i] = {Scramble(seed + i), i};
  std::vector<Array<uint32_t>> counts(team.Size());
  for (auto& own : counts) std::ranges::fill(own = bench.Scratch().Get<uint32_t>(bins), 0);

  JsonLine head;
  head.Add("kernel", "histogram").Add("variant", variant.name).Add("unroll", variant.unroll);
  head.Add("rows", size).Add("bins", bins);
  bench.Repeat(
      head,
      [&](Phases&) {
        team.Run([&](size_t thread) {
          const auto own = Share(rows.span(), thread, team.Size());
          variant.run(own, Radix(bins, shift), counts[thread].data());
        });
      },
      [&](JsonLine& line) {
        uint64_t counted = 0;
        uint32_t checksum = 0;
        for (auto& own : counts) {
          for (const uint32_t count : own) counted += count;
          checksum += Checksum(own.span());
          std::ranges::fill(own, 0);
        }
        line.Add("counted", counted).Add("checksum", checksum);
      });
}

}  // namespace teecost
