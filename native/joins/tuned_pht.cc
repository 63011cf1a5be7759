#include "joins/buckets.h"
#include "joins/tuned.h"

#ifdef TEECOST_HIGHWAY

namespace teecost {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
// Small enough to even out the threads, large enough to keep the prefetches flowing.
constexpr size_t kTaskRows = 1 << 14;
constexpr size_t kSampleRows = 1024, kMostBuilds = 5;

void Insert(const Buckets table, Table build, Range range) {
  for (size_t i = range.begin; i < range.end; ++i) {
    __builtin_prefetch(&table.For(build[std::min(i + kRowsAhead, range.end - 1)].key), 1);
    const Tuple row = build[i];
    Bucket& bucket = table.For(row.key);
    const std::atomic_ref state(bucket.state);
    uint32_t slot = state.load(kRelaxed);
    if (slot < Bucket::kSlots && (slot = state.fetch_add(1, kRelaxed)) < Bucket::kSlots) {
      bucket.keys[slot] = row.key;
      bucket.payloads[slot] = row.payload;
    } else {
      state.fetch_or(Bucket::Mark(row.key), kRelaxed);
      table.links[i] =
          std::atomic_ref(bucket.chain).exchange(static_cast<uint32_t>(i + 1), kRelaxed);
    }
  }
}

// Half full: of random keys, one in 80 is then chained. It is fuller where the table and its links
// would take more than 1.45 times the input, which needs more build rows than probe rows.
size_t BucketCount(Table build, Table probe) {
  const size_t bytes =
      (build.size_bytes() + probe.size_bytes()) * 29 / 20 - build.size() * sizeof(uint32_t);
  return std::min(2 * build.size() / Bucket::kSlots, bytes / sizeof(Bucket)) + 2;
}

// Judges by a sample of the rows. A table that memory has made small is full with any factor.
bool IsCrowded(const Buckets& table, Table build) {
  if (build.size() < kSampleRows || build.size() > 4 * table.count) return false;
  size_t crowded = 0;
  for (size_t i = 0; i < kSampleRows; ++i) {
    crowded += table.IsCrowdedOut(build[i * build.size() / kSampleRows].key);
  }
  return crowded > kSampleRows / 32;
}

void InTasks(Team& team, size_t rows, const std::function<void(size_t, Range)>& work) {
  const size_t tasks = rows / kTaskRows + team.Size();
  team.ForEach(tasks, [&](size_t thread, size_t task) { work(thread, Share(rows, task, tasks)); });
}

}  // namespace

void TunedPht(Table build, Table probe, const JoinContext& context) {
  Team& team = context.team;
  const auto buckets = context.memory.Get<Bucket>(BucketCount(build, probe));
  const auto links = context.memory.Get<uint32_t>(build.size());
  Buckets table{buckets.data(), buckets.size(), kHashFactor, build.data(), links.data()};
  for (size_t builds = 1;; ++builds, table.ChangeFactor()) {
    context.phases.Time("clear", [&] {
      InTasks(team, buckets.size(), [&](size_t, Range range) { table.Clear(range); });
    });
    context.phases.Time("build", [&] {
      InTasks(team, build.size(), [&](size_t, Range range) { Insert(table, build, range); });
    });
    if (builds == kMostBuilds || !IsCrowded(table, build)) break;
  }
  const Probe look = FarProbe(context.result.Stores());
  context.phases.Time("probe", [&] {
    InTasks(team, probe.size(), [&](size_t thread, Range range) {
      look(table, probe.subspan(range.begin, range.size()), context.result.Of(thread));
    });
  });
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
