#include "joins/pht.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "joins/hash.h"
#include "joins/unroll.h"

namespace teecost {
namespace {

constexpr size_t kBuildUnroll = 10;
// Rows whose buckets are read before any of them is searched, so that their cache misses overlap.
// Both variants probe alike, and so differ only in the build, as in the paper.
constexpr size_t kProbeRows = 64;
constexpr uint32_t kSlots = 2;

struct alignas(32) Bucket {
  SpinLock latch;
  uint32_t count;
  Tuple slots[kSlots];
  // The rows that found no slot, as a chain of row numbers plus one, ended by 0. Chaining rows and
  // not further buckets leaves nothing to allocate under the latch.
  uint32_t overflow;
};
static_assert(sizeof(Bucket) == 32);

struct SharedTable {
  const Tuple* rows;
  Bucket* buckets;
  // For each row in a chain, the next one.
  uint32_t* links;
  uint32_t mask;
};

template <size_t kFactor, bool kLatched>
[[gnu::flatten]] void Build(const SharedTable& table, Table own) {
  Unroll<kFactor>(
      own, [&](uint32_t key) { return table.buckets + IdentityHash(key, table.mask); },
      [&](const Tuple* row, Bucket* bucket) {
        if (kLatched) bucket->latch.lock();
        if (bucket->count < kSlots) [[likely]] {
          bucket->slots[bucket->count++] = *row;
        } else {
          const auto number = static_cast<uint32_t>(row - table.rows);
          table.links[number] = std::exchange(bucket->overflow, number + 1);
        }
        if (kLatched) bucket->latch.unlock();
      });
}

// Flattened, since the count and the checksum stay in registers only if `emit` is a local.
[[gnu::flatten, gnu::noinline]] void Probe(const SharedTable table, Table own, Result& result,
                                           size_t thread) {
  result.With(thread, [=](auto&& emit) {
    for (size_t first = 0; first < own.size(); first += kProbeRows) {
      const Table rows = own.subspan(first, std::min(kProbeRows, own.size() - first));
      const Bucket* buckets[kProbeRows];
      uint32_t counts[kProbeRows];
      for (size_t i = 0; i < rows.size(); ++i) {
        buckets[i] = table.buckets + IdentityHash(rows[i].key, table.mask);
        counts[i] = buckets[i]->count;
      }
      uint32_t links[kProbeRows];
      uint64_t chained = 0;
      for (size_t i = 0; i < rows.size(); ++i) {
        emit.Offer(buckets[i]->slots[0], rows[i], counts[i] > 0);
        emit.Offer(buckets[i]->slots[1], rows[i], counts[i] > 1);
        chained |= uint64_t{(links[i] = buckets[i]->overflow) != 0} << i;
      }
      // The chains are followed side by side too, a link at a time. Bit i says that row i has one.
      while (chained != 0) {
        for (uint64_t left = std::exchange(chained, 0); left != 0; left &= left - 1) {
          const int i = std::countr_zero(left);
          emit.Offer(table.rows[links[i] - 1], rows[i], true);
          chained |= uint64_t{(links[i] = table.links[links[i] - 1]) != 0} << i;
        }
      }
    }
  });
}

template <size_t kFactor>
void Pht(Table build, Table probe, const JoinContext& context) {
  Team& team = context.team;
  const auto buckets = context.memory.Get<Bucket>(std::bit_ceil((build.size() + 1) / kSlots));
  const auto links = context.memory.Get<uint32_t>(build.size());
  const SharedTable table{build.data(), buckets.data(), links.data(),
                          static_cast<uint32_t>(buckets.size() - 1)};
  // The paper starts its clock once the table is empty.
  context.phases.Untimed([&] {
    team.Run([&](size_t thread) {
      const auto own = Share(buckets.span(), thread, team.Size());
      std::uninitialized_value_construct(own.begin(), own.end());
    });
  });
  // The paper's join on one thread has no latches. They would hide what the mitigation costs,
  // since taking one also waits for all earlier stores.
  const auto insert = team.Size() > 1 ? Build<kFactor, true> : Build<kFactor, false>;
  context.phases.Time("build", [&] {
    team.Run([&](size_t thread) { insert(table, Share(build, thread, team.Size())); });
  });
  context.phases.Time("probe", [&] {
    team.Run([&](size_t thread) {
      Probe(table, Share(probe, thread, team.Size()), context.result, thread);
    });
  });
}

}  // namespace

void PlainPht(Table build, Table probe, const JoinContext& context) {
  Pht<1>(build, probe, context);
}

void UnrolledPht(Table build, Table probe, const JoinContext& context) {
  Pht<kBuildUnroll>(build, probe, context);
}

}  // namespace teecost
