#include <bit>

#include "joins/buckets.h"
#include "joins/tuned.h"

#ifdef TEECOST_HIGHWAY

namespace teecost {
namespace {

// Of random keys, one in 170 is then chained.
constexpr size_t kRowsPerBucket = 3;
// Beyond this, partitioning slows down by more than a table that outgrows its cache does.
constexpr unsigned kMostBits = 12;
// A table of up to this many second-level caches is probed faster than its input is partitioned.
constexpr size_t kUnpartitionedCaches = 8;

size_t TableBytes(size_t rows) { return rows / kRowsPerBucket * sizeof(Bucket); }

unsigned ChooseBits(size_t rows, size_t threads) {
  const size_t partitions = std::max(TableBytes(rows) / (Level2Bytes() * 5 / 8) + 1, 8 * threads);
  return std::min(kMostBits, static_cast<unsigned>(std::bit_width(partitions - 1)));
}

// One thread's table. It has a fixed size: a partition that skew has made larger is joined in
// several helpings.
class alignas(64) Worker {
 public:
  Worker(size_t capacity, unsigned bits, Memory& memory)
      : buckets_(memory.Get<Bucket>(capacity / kRowsPerBucket + 2)),
        chained_(memory.Get<Tuple>(capacity)),
        links_(memory.Get<uint32_t>(capacity)),
        table_{buckets_.data(), 0, kHashFactor << bits, chained_.data(), links_.data()} {}

  void Join(const Blocks& build, const Blocks& probe, size_t partition, ProbeRuns look,
            Output& output) {
    size_t left = build.Rows(partition), room = 0;
    if (left == 0) return;
    build.Visit(partition, [&](Table run, const Tuple* later) {
      for (size_t i = 0; i < run.size(); i += 8) __builtin_prefetch(later + i);
      while (!run.empty()) {
        if (room == 0) {
          left -= room = std::min(left, chained_.size());
          table_.count = room / kRowsPerBucket + 2;
          table_.Clear({0, table_.count});
          chained_rows_ = 0;
        }
        const size_t taken = std::min(room, run.size());
        Insert(run.first(taken));
        run = run.subspan(taken);
        if ((room -= taken) == 0) look(table_, probe, partition, output);
      }
    });
  }

 private:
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
  uint32_t chained_rows_ = 0;
};

}  // namespace

void TunedRho(Table build, Table probe, const JoinContext& context) {
  Team& team = context.team;
  if (!context.radix_bits && TableBytes(build.size()) <= kUnpartitionedCaches * Level2Bytes()) {
    Phases inner;
    return context.phases.Time(
        "join", [&] { TunedPht(build, probe, {team, context.memory, inner, context.result}); });
  }
  const unsigned bits = context.radix_bits.value_or(ChooseBits(build.size(), team.Size()));
  std::optional<Blocks> built, probed;
  context.phases.Time("partition", [&] {
    built.emplace(build, bits, team, context.memory);
    probed.emplace(probe, bits, team, context.memory);
  });
  context.phases.Time("join", [&] {
    const size_t mean = build.size() >> bits;
    std::vector<Worker> workers;
    // With fewer partitions than threads, each partition has a table and not each thread.
    const bool few = built->Partitions() < team.Size();
    while (workers.size() < std::min(built->Partitions(), team.Size()))
      workers.emplace_back(mean + mean / 4 + 1024, bits, context.memory);
    const ProbeRuns look = NearProbe(context.result.Stores());
    team.ForEach(built->Partitions(), [&](size_t thread, size_t partition) {
      Worker& worker = workers[few ? partition : thread];
      worker.Join(*built, *probed, partition, look, context.result.Of(thread));
    });
  });
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
