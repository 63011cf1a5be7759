#include <bit>
#include <numeric>

#include "joins/buckets.h"
#include "joins/direct_table.h"
#include "joins/tuned.h"

#ifdef TEECOST_HIGHWAY

namespace teecost {
namespace {

// With 2.5 rows a bucket, one random key in 440 is chained.
constexpr size_t BucketsFor(size_t rows) { return rows * 2 / 5 + 2; }
// Beyond this, partitioning slows down by more than a table that outgrows its cache does.
constexpr unsigned kMostBits = 12;
// A table of up to this many second-level caches is probed faster than its input is partitioned.
constexpr size_t kUnpartitionedCaches = 8;

size_t TableBytes(size_t rows) { return BucketsFor(rows) * sizeof(Bucket); }

unsigned ChooseBits(size_t table_bytes, size_t threads) {
  const size_t partitions = std::max(table_bytes / (Level2Bytes() * 11 / 16) + 1, 8 * threads);
  return std::min(kMostBits, static_cast<unsigned>(std::bit_width(partitions - 1)));
}

// Joins a part of a build partition with a part of the same probe partition.
struct Task {
  Blocks::Part build, probe;
  bool done = false;
};

// One task for each partition. One that skew has made a large share of all work is cut into a task
// for up to each thread, and these come first.
std::vector<Task> PlanTasks(const Blocks& build, const Blocks& probe, size_t capacity,
                            size_t threads) {
  std::vector<size_t> helpings, work;
  for (size_t p = 0; p < build.Partitions(); ++p) {
    const size_t rows = build.Rows(build.PartOf(p));
    helpings.push_back((rows + capacity - 1) / capacity);
    work.push_back(rows + helpings[p] * probe.Rows(probe.PartOf(p)));
  }
  const size_t most = std::reduce(work.begin(), work.end()) / (4 * threads) + 1;
  std::vector<Task> cut, whole;
  for (size_t p = 0; p < work.size(); ++p) {
    if (helpings[p] == 0) continue;
    // Helpings are independent anyway. Each part of the probe side costs another table.
    const size_t parts = std::min(threads, work[p] / most + 1);
    const size_t builds = std::min(parts, helpings[p]), probes = parts / builds;
    for (size_t i = 0; i < builds * probes; ++i) {
      (parts > 1 ? cut : whole)
          .push_back({build.PartOf(p, i % builds, builds), probe.PartOf(p, i / builds, probes)});
    }
  }
  cut.insert(cut.end(), whole.begin(), whole.end());
  return cut;
}

// One thread's table. It has a fixed size: a partition that skew has made larger is joined in
// several helpings.
class alignas(64) Worker {
 public:
  Worker(size_t capacity, uint32_t factor, Memory& memory)
      : buckets_(memory.Get<Bucket>(BucketsFor(capacity))),
        chained_(memory.Get<Tuple>(capacity)),
        links_(memory.Get<uint32_t>(capacity)),
        table_{buckets_.data(), 0, factor, chained_.data(), links_.data()} {}

  void Join(const Blocks& build, const Blocks& probe, Task task, ProbeRuns look, Output& output) {
    size_t rows = 0;
    const auto join_helping = [&] {
      Build(std::exchange(rows, 0));
      helping_.clear();
      look(table_, probe, task.probe, output);
    };
    build.Visit(task.build, [&](Table run, const Tuple*) {
      while (!run.empty()) {
        const size_t taken = std::min(chained_.size() - rows, run.size());
        helping_.push_back(run.first(taken));
        run = run.subspan(taken);
        if ((rows += taken) == chained_.size()) join_helping();
      }
    });
    if (rows != 0) join_helping();
  }

 private:
  // Partitions of evenly spaced keys are alike, so a factor that serves one is kept for the next.
  void Build(size_t rows) {
    table_.count = BucketsFor(rows);
    for (;; --changes_left_, table_.ChangeFactor()) {
      table_.Clear({0, table_.count});
      chained_rows_ = 0;
      for (size_t run = 0; run < helping_.size(); ++run) {
        const Table later = helping_[std::min(run + 1, helping_.size() - 1)];
        for (size_t i = 0; i < later.size(); i += 8) __builtin_prefetch(&later[i]);
        Insert(helping_[run]);
      }
      if (changes_left_ == 0 || !IsCrowded(rows)) return;
    }
  }

  bool IsCrowded(size_t rows) const {
    const size_t most = rows / 64 + 16;
    const auto is_out = [&](Tuple row) { return table_.IsCrowdedOut(row.key); };
    return chained_rows_ > most && static_cast<size_t>(std::ranges::count_if(
                                       chained_.span().first(chained_rows_), is_out)) > most;
  }

  void Insert(Table rows) {
    for (size_t left = fill_(table_, rows, chained_.data() + chained_rows_); left > 0; --left) {
      const uint32_t key = chained_[chained_rows_].key;
      Bucket& bucket = table_.For(key);
      bucket.state |= Bucket::Mark(key);
      links_[chained_rows_] = bucket.chain;
      bucket.chain = ++chained_rows_;
    }
  }

  const Fill fill_ = NearFill();
  Array<Bucket> buckets_;
  Array<Tuple> chained_;
  Array<uint32_t> links_;
  Buckets table_;
  // The runs that are in the table.
  std::vector<Table> helping_;
  uint32_t chained_rows_ = 0;
  size_t changes_left_ = 16;
};

}  // namespace

void TunedRho(Table build, Table probe, const JoinContext& context) {
  Team& team = context.team;
  if (!context.radix_bits && TableBytes(build.size()) <= kUnpartitionedCaches * Level2Bytes()) {
    Phases inner;
    context.result.path = "hashed";
    return context.phases.Time(
        "join", [&] { TunedPht(build, probe, {team, context.memory, inner, context.result}); });
  }
  // Without partitions, no key is left to mark an empty slot.
  const auto dense = context.radix_bits == 0u ? std::nullopt : FindDenseRange(build);
  const size_t bytes = dense ? dense->count * sizeof(Tuple) : TableBytes(build.size());
  const unsigned bits = context.radix_bits.value_or(ChooseBits(bytes, team.Size()));
  // This factor moves a key's low bits to the top.
  const uint32_t factor = dense ? 1u << (32 - bits) : kHashFactor;
  std::optional<Blocks> built, probed;
  context.phases.Time("partition", [&] {
    built.emplace(build, bits, factor, team, context.memory);
    probed.emplace(probe, bits, factor, team, context.memory);
  });
  context.phases.Time("join", [&] {
    const size_t mean = build.size() >> bits, capacity = mean + mean / 4 + 1024;
    // With fewer partitions than threads, each partition has a table and not each thread.
    const bool few = built->Partitions() < team.Size();
    const size_t tables = std::min(built->Partitions(), team.Size());
    std::vector<Task> tasks = PlanTasks(*built, *probed, capacity, few ? 1 : team.Size());
    const size_t planned = tasks.size();
    if (dense) {
      std::vector<DirectTable> direct;
      while (direct.size() < tables) direct.emplace_back(*dense, bits, context.memory);
      team.ForEach(tasks.size(), [&](size_t thread, size_t number) {
        Task& task = tasks[number];
        task.done = direct[few ? number : thread].Join(*built, task.build, *probed, task.probe,
                                                       context.result, thread);
      });
      std::erase_if(tasks, [](const Task& task) { return task.done; });
    }
    context.result.path = tasks.empty() && dense   ? "direct"
                          : tasks.size() < planned ? "direct and hashed"
                                                   : "hashed";
    if (tasks.empty()) return;
    std::vector<Worker> workers;
    while (workers.size() < tables)
      workers.emplace_back(capacity, dense ? kHashFactor : kHashFactor << bits, context.memory);
    const ProbeRuns look = NearProbe(context.result.Stores());
    team.ForEach(tasks.size(), [&](size_t thread, size_t task) {
      Worker& worker = workers[few ? task : thread];
      worker.Join(*built, *probed, tasks[task], look, context.result.Of(thread));
    });
  });
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
