#include "common/isa.h"
#include "kernels/bench.h"
#include "kernels/commands.h"
#include "queries/queries.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost kernel query --tables FOLDER [OPTIONS]

Runs a TPC-H query that is cut down to its selections, its joins and a count, and prints a JSON
line per repetition.

  --tables FOLDER       column files, as the experiment `query` leaves in data/derived/datasets
  --query NAME          Q3 (default), Q10, Q12 or Q19
  --variant NAME        of the radix join: plain (default), unrolled or tuned
)";

}  // namespace

void QueryCommand(const std::vector<std::string>& words) {
  const auto options = ReadOptions(words, kUsage, {"--tables", "--query", "--variant"});
  if (!options) return;
  RequireHighway("query");
  const std::string name = options->Choice("--query", {"Q3", "Q10", "Q12", "Q19"});
  const std::string variant = options->Choice("--variant", {"plain", "unrolled", "tuned"});
  const std::string folder = options->Text("--tables", "");
  if (folder.empty()) {
    throw UsageError(
        "query needs --tables FOLDER. The experiment `query` leaves such folders in "
        "data/derived/datasets.");
  }

  Bench bench(*options, variant == "tuned");
  Columns columns(folder, bench.Input());
  const std::map<std::string, Query (*)(Columns&)> loaders = {
      {"Q3", LoadQ3}, {"Q10", LoadQ10}, {"Q12", LoadQ12}, {"Q19", LoadQ19}};
  const Query query = loaders.at(name)(columns);
  JsonLine head;
  head.Add("kernel", "query").Add("query", name).Add("variant", variant);
  Answer answer;
  bench.Repeat(
      head,
      [&](Phases& phases) {
        Plan plan(variant, bench.Threads(), bench.Scratch(), phases);
        answer = query(plan);
      },
      [&](JsonLine& line) {
        line.Add("matches", answer.matches).Add("checksum", answer.checksum);
      });
}

}  // namespace teecost
