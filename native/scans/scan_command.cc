#include "common/isa.h"
#include "kernels/bench.h"
#include "kernels/commands.h"
#include "scans/column.h"
#include "scans/scan.h"

namespace teecost {
namespace {

// Column and output together. Below it they may stay in the last-level cache from pass to pass,
// and streaming would throw the output out. It is fixed, so that twins always choose alike.
constexpr size_t kStreamingBytes = 32 << 20;

constexpr char kUsage[] = R"(usage: teecost kernel scan [OPTIONS]

Filters a column of bytes by a lower and an upper bound, and prints a JSON line per repetition.

  --output KIND         bits (default): a bit vector; ids: 64-bit row ids; none: only read the
                        column, which gives the read bandwidth
  --bytes N             default 268435456; at most what fits in memory
  --selectivity N       per cent of the rows that match, 0 to 100 (default 1)
  --passes N            scans of the column in each repetition (default 1)
)";

}  // namespace

void ScanCommand(const std::vector<std::string>& words) {
  const auto options =
      ReadOptions(words, kUsage, {"--output", "--bytes", "--selectivity", "--passes"});
  if (!options) return;
  RequireHighway("a scan");
  const std::string kind = options->Choice("--output", {"bits", "ids", "none"});
  const size_t bytes = options->Number("--bytes", 256 << 20, 0, size_t{1} << 44);
  const auto selectivity = static_cast<unsigned>(options->Number("--selectivity", 1, 0, 100));
  const size_t passes = options->Number("--passes", 1, 1, 1'000'000'000);
  if (options->Text("--allocate", "") == "during") {
    throw UsageError("a scan's output is allocated before it starts. Leave out --allocate.");
  }
  const ScanOutput output = kind == "bits"  ? ScanOutput::kBits
                            : kind == "ids" ? ScanOutput::kIds
                                            : ScanOutput::kNone;
  const size_t written = kind == "bits"  ? bytes / 8
                         : kind == "ids" ? bytes * selectivity / 100 * sizeof(uint64_t)
                                         : 0;
  RequireMemory(bytes + written, "a scan of so many bytes");

  Bench bench(*options, false);
  const bool streaming = bytes + written > kStreamingBytes;
  const Array<uint8_t> column = MakeColumn(bytes, bench.Threads(), bench.Input());
  Scan scan(column.span(), Selecting(selectivity), output, streaming, bench.Threads(),
            bench.Scratch());
  JsonLine head;
  head.Add("kernel", "scan").Add("output", kind).Add("bytes", bytes);
  head.Add("selectivity", selectivity).Add("passes", passes);
  head.Add("data", options->Text("--data", "inside")).Add("streaming", streaming ? "on" : "off");
  bench.Repeat(
      head, [&](Phases&) { scan.Run(passes); },
      [&](JsonLine& line) {
        const ScanAnswer answer = scan.Answer();
        if (output != ScanOutput::kNone) line.Add("matches", answer.matches);
        line.Add("checksum", answer.checksum);
      });
}

}  // namespace teecost
