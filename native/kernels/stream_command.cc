#include "kernels/bench.h"
#include "kernels/commands.h"
#include "kernels/stream.h"

namespace teecost {
namespace {

constexpr char kUsage[] = R"(usage: teecost kernel stream [OPTIONS]

A variant of the STREAM benchmark: Copy, Scale, Add and Triad on three arrays of doubles. It prints
a JSON line per repetition, and validates the arrays after the last. `teecost parse stream` gives
the rates. It takes neither --data nor --allocate.

  --elements N          of each array (default 10000000). By STREAM's rule, an array has at least
                        4 times the bytes of all last-level caches in use
  --cache-bytes N       of those caches, only to be printed (default 0: unknown)
)";

struct Kernel {
  const char* name;
  void (*run)(const StreamArrays&, Range);
};
constexpr Kernel kKernels[] = {
    {"Copy", StreamCopy}, {"Scale", StreamScale}, {"Add", StreamAdd}, {"Triad", StreamTriad}};

std::optional<Options> ReadStreamOptions(std::vector<std::string> words) {
  const std::set<std::string> own = {"--elements", "--cache-bytes"};
  const auto given = ReadOptions(words, kUsage, own);
  if (!given) return {};
  if (given->Has("--allocate") || given->Has("--data")) {
    throw UsageError("each thread places its part of the arrays. Leave out --allocate and --data.");
  }
  if (given->Has("--min-ms")) {
    throw UsageError(
        "its validation counts the iterations, so none is looped. Leave out --min-ms.");
  }
  // Such memory comes untouched, so each page lands on the NUMA node of the thread that fills it.
  words.insert(words.begin(), "--allocate=during");
  return ReadOptions(words, kUsage, own);
}

}  // namespace

void StreamCommand(const std::vector<std::string>& words) {
  const auto options = ReadStreamOptions(words);
  if (!options) return;
  const size_t elements = options->Number("--elements", 10'000'000, 1, uint64_t{1} << 40);
  const uint64_t cache_bytes = options->Number("--cache-bytes", 0, 0, uint64_t{1} << 40);
  const size_t repetitions = options->Number("--repetitions", 3, 1, kMaxStreamIterations);
  const size_t iterations = repetitions + options->Number("--warmups", 1, 0, kMaxStreamIterations);
  if (iterations > kMaxStreamIterations) {
    throw UsageError("the values would overflow. Give at most " +
                     std::to_string(kMaxStreamIterations) + " warm-ups and repetitions together.");
  }
  RequireMemory(3 * elements * sizeof(double), "three times that many elements");

  Bench bench(*options, false);
  const Array<double> block = bench.Scratch().Get<double>(3 * elements);
  const StreamArrays arrays(block.span());
  const auto on_parts = [&](const auto& work) {
    Team& team = bench.Threads();
    team.Run([&](size_t thread) { work(arrays, Share(elements, thread, team.Size())); });
  };
  on_parts(StreamFill);

  JsonLine head;
  head.Add("kernel", "stream").Add("variant_of", "STREAM").Add("elements", elements);
  head.Add("cache_bytes", cache_bytes).Add("repetitions", repetitions);
  size_t done = 0;
  bench.Repeat(
      head,
      [&](Phases& phases) {
        for (const Kernel& kernel : kKernels)
          phases.Time(kernel.name, [&] { on_parts(kernel.run); });
      },
      [&](JsonLine& line) {
        // An error carries over to the end, and a check in between would change what is cached.
        const bool last = ++done == iterations;
        std::atomic<size_t> errors = 0;
        if (last) on_parts([&](auto& all, Range part) { errors += StreamErrors(all, part, done); });
        if (errors > 0) {
          throw std::runtime_error("validation failed: " + std::to_string(errors.load()) +
                                   " values are wrong. Check this machine's memory.");
        }
        line.Add("first_a", arrays.a[0]).Add("validated", last ? "yes" : "not yet");
      });
}

}  // namespace teecost
