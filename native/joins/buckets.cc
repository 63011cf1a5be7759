// Highway compiles this file once for each instruction set.
#include "joins/buckets.h"

#ifdef TEECOST_HIGHWAY

#include <bit>

#include "common/isa.h"
#include "joins/pipeline.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "joins/buckets.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace teecost::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<int32_t, 8>;
constexpr size_t kLanes = hn::MaxLanes(Words());
// More than nearly any run has.
constexpr size_t kBatchRows = 384;
// A prefetch from the second-level cache survives a mispredicted branch, which a load does not.
constexpr size_t kNearRowsAhead = 12;

// Straight from memory. The compiler would take a word that it has loaded anyway, and pay for a
// move between the register files.
HWY_INLINE auto Spread(const uint32_t& word) {
#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
  hn::Vec<Words> all;
  asm("vpbroadcastd %1, %0" : "=x"(all.raw) : "m"(word));
  return all;
#else
  return hn::Set(Words(), static_cast<int32_t>(word));
#endif
}

HWY_INLINE auto WordsOf(const Bucket& bucket, size_t first) {
  return hn::Load(Words(), reinterpret_cast<const int32_t*>(&bucket) + first);
}

template <class Emit>
HWY_NOINLINE void FollowChain(const Buckets& table, const Bucket& bucket, Tuple row,
                              Output& output) {
  Emit emit(output);
  for (uint32_t link = bucket.chain; link != 0; link = table.links[link - 1]) {
    const Tuple chained = table.rows[link - 1];
    if (chained.key == row.key) emit(row.key, chained.payload, row.payload);
  }
}

// Looks up rows[i] in bucket_of(i), with no branch on whether it matches unless matches are stored.
template <class Emit>
HWY_INLINE void Look(const Buckets& table, Table rows, const Tuple* later, const auto& bucket_of,
                     Output& output) {
  const Words d;
  constexpr size_t kParts = 8 / kLanes;
  hn::Vec<Words> matches[kParts], checksums[kParts];
  for (size_t part = 0; part < kParts; ++part) matches[part] = checksums[part] = hn::Zero(d);
  const auto look = [&](size_t i) HWY_ATTR __attribute__((always_inline)) {
    const Tuple& row = rows[i];
    const Bucket& bucket = bucket_of(i);
    for (size_t part = 0, lane = 0; part < kParts; ++part, lane += kLanes) {
      const auto hits = hn::Eq(WordsOf(bucket, lane), Spread(row.key));
      if constexpr (Emit::kStores) {
        uint8_t bits[8];
        hn::StoreMaskBits(d, hits, bits);
        // The last lane is no key.
        for (unsigned left = unsigned{bits[0]} << lane & 0x7f; left != 0; left &= left - 1) {
          Emit{output}(row.key, bucket.payloads[std::countr_zero(left)], row.payload);
        }
      } else {
        const auto both = hn::Xor(WordsOf(bucket, 8 + lane), Spread(row.payload));
        matches[part] = hn::Sub(matches[part], hn::VecFromMask(d, hits));
        checksums[part] = hn::Add(checksums[part], hn::IfThenElseZero(hits, both));
      }
    }
    if (HWY_UNLIKELY(bucket.state >= Bucket::kFirstMark) &&
        (bucket.state & Bucket::Mark(row.key))) {
      FollowChain<Emit>(table, bucket, row, output);
    }
  };
  size_t i = 0;
  __builtin_prefetch(later);
  for (; i + 8 <= rows.size(); i += 8) {
    // A line at a time, between the lookups. A burst of prefetches would stall them.
    __builtin_prefetch(later + i + 8);
#pragma GCC unroll 8
    for (size_t k = 0; k < 8; ++k) look(i + k);
  }
  for (; i < rows.size(); ++i) look(i);
  if constexpr (!Emit::kStores) {
    const hn::RebindToUnsigned<Words> du;
    const auto sum = [&](const auto& parts) HWY_ATTR {
      auto all = hn::IfThenElseZero(hn::FirstN(d, kLanes - 1), parts[kParts - 1]);
      for (size_t part = 0; part + 1 < kParts; ++part) all = hn::Add(all, parts[part]);
      return hn::GetLane(hn::SumOfLanes(du, hn::BitCast(du, all)));
    };
    output.counted += {sum(matches), sum(checksums)};
  }
}

// Buckets::For, a vector at a time and as offsets in bytes.
HWY_INLINE void Locate(const Buckets& table, Table rows, uint64_t* offsets) {
  const hn::RebindToUnsigned<Words> d;
  const auto factor = hn::Set(d, table.factor),
             count = hn::Set(d, static_cast<uint32_t>(table.count));
  for (size_t i = 0; i < rows.size(); i += kLanes / 2) {
    const auto scaled = hn::MulEven(hn::Mul(hn::LoadU(d, &rows[i].key), factor), count);
    hn::Store(hn::ShiftLeft<6>(hn::ShiftRight<32>(scaled)), hn::Repartition<uint64_t, Words>(),
              offsets + i);
  }
}

template <class Emit>
void Far(const Buckets& table, Table probe, Output& output) {
  const auto* const base = reinterpret_cast<const char*>(table.buckets);
  alignas(64) uint64_t offsets[kBatchRows + kRowsAhead];
  const auto bucket_of = [&](size_t i) -> const Bucket& {
    __builtin_prefetch(base + offsets[i + kRowsAhead]);
    return *reinterpret_cast<const Bucket*>(base + offsets[i]);
  };
  // Whole vectors of rows, for as long as there are rows ahead of them.
  while (const size_t size =
             std::min(kBatchRows, probe.size() - std::min(probe.size(), kRowsAhead)) / 8 * 8) {
    Locate(table, probe.first(size + kRowsAhead), offsets);
    Look<Emit>(table, probe.first(size), probe.data() + kBatchRows + kRowsAhead, bucket_of, output);
    probe = probe.subspan(size);
  }
  for (const Tuple& row : probe) {
    Look<Emit>(
        table, {&row, 1}, &row, [&](size_t) -> const Bucket& { return table.For(row.key); },
        output);
  }
}

template <class Emit>
void Near(const Buckets& table, const Blocks& probe, Blocks::Part part, Output& output) {
  const auto* const base = reinterpret_cast<const char*>(table.buckets);
  // Beyond a batch's end there are an earlier batch's, which do a prefetch no harm.
  alignas(64) uint64_t offsets[kBatchRows + kNearRowsAhead] = {};
  const auto bucket_of = [&](size_t i) -> const Bucket& {
    __builtin_prefetch(base + offsets[i + kNearRowsAhead]);
    return *reinterpret_cast<const Bucket*>(base + offsets[i]);
  };
  probe.Visit(part, [&](Table run, const Tuple* later) HWY_ATTR {
    for (size_t first = 0; first < run.size(); first += kBatchRows) {
      const Table rows = run.subspan(first, std::min(kBatchRows, run.size() - first));
      Locate(table, rows, offsets);
      Look<Emit>(table, rows, later + first, bucket_of, output);
    }
  });
}

alignas(32) constexpr int32_t kLast[8] = {0, 0, 0, 0, 0, 0, 0, 1};

// Rewrites the whole bucket, so that no store's address depends on how full it is.
size_t FillNear(const Buckets& shared, Table rows, Tuple* spilled) {
  const Words d;
  const Buckets table = shared;
  size_t count = 0;
  Pipeline<8>(
      rows.size(),
      [&](size_t i) HWY_ATTR {
        Bucket* const bucket = &table.For(rows[i].key);
        __builtin_prefetch(bucket, 1);
        return bucket;
      },
      [&](size_t i, Bucket* bucket) HWY_ATTR {
        if (HWY_UNLIKELY(bucket->state >= Bucket::kSlots)) {
          spilled[count++] = rows[i];
          return;
        }
        const auto state = Spread(bucket->state), key = Spread(rows[i].key),
                   payload = Spread(rows[i].payload);
        auto* const words = reinterpret_cast<int32_t*>(bucket);
        for (size_t lane = 0; lane < 8; lane += kLanes) {
          const auto free = hn::Eq(state, hn::Iota(d, static_cast<int32_t>(lane)));
          const auto keys = hn::IfThenElse(free, key, WordsOf(*bucket, lane));
          const auto payloads = hn::IfThenElse(free, payload, WordsOf(*bucket, 8 + lane));
          hn::Store(hn::Add(keys, hn::Load(d, kLast + lane)), d, words + lane);
          hn::Store(payloads, d, words + 8 + lane);
        }
      });
  return count;
}

Fill PickFill() { return FillNear; }
Probe PickFar(bool stores) { return stores ? Far<Writer> : Far<Counter>; }
ProbeRuns PickNear(bool stores) { return stores ? Near<Writer> : Near<Counter>; }

}  // namespace
}  // namespace teecost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace teecost {

HWY_EXPORT(PickFill);
HWY_EXPORT(PickFar);
HWY_EXPORT(PickNear);

Fill NearFill() { return HWY_DYNAMIC_DISPATCH(PickFill)(); }
Probe FarProbe(bool stores) { return HWY_DYNAMIC_DISPATCH(PickFar)(stores); }
ProbeRuns NearProbe(bool stores) { return HWY_DYNAMIC_DISPATCH(PickNear)(stores); }

}  // namespace teecost
#endif  // HWY_ONCE
#endif  // TEECOST_HIGHWAY
