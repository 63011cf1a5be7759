// Highway compiles this file once for each instruction set.
#include "joins/direct_table.h"

#ifdef TEECOST_HIGHWAY

#include <bitset>

#include "common/isa.h"
#include "joins/pipeline.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "joins/direct_table.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace teecost::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// A lane holds a whole row. XOR with its slot leaves zero in the key's half if they match, and the
// pair's part of the checksum in the other.
Answer CountMatches(DirectSlots table, const Blocks& probe, Blocks::Part part) {
  const hn::CappedTag<uint64_t, 8> d;
  const hn::RebindToSigned<decltype(d)> indices;
  const hn::Repartition<uint32_t, decltype(d)> words;
  const size_t lanes = hn::Lanes(d);
  const auto* const slots = reinterpret_cast<const uint64_t*>(table.slots);
  const auto first = hn::Set(words, table.first);
  const auto keys = hn::Set(d, UINT32_MAX);
  // The payload's half of the limit is zero, which clears that half of the index.
  const auto last = hn::BitCast(words, hn::Set(d, table.last));
  auto matches = hn::Zero(d), checksums = hn::Zero(d);
  Output tail(nullptr);
  probe.Visit(part, [&](Table run, const Tuple* later) HWY_ATTR {
    size_t i = 0;
    for (; i + lanes <= run.size(); i += lanes) {
      __builtin_prefetch(later + i);
      const auto rows = hn::LoadU(words, &run[i].key);
      const auto places = hn::ShiftRightSame(hn::Sub(rows, first), static_cast<int>(table.bits));
      const auto found = hn::GatherIndex(d, slots, hn::BitCast(indices, hn::Min(places, last)));
      const auto both = hn::Xor(found, hn::BitCast(d, rows));
      const auto equal = hn::VecFromMask(d, hn::Eq(hn::And(both, keys), hn::Zero(d)));
      matches = hn::Sub(matches, equal);
      checksums = hn::Add(checksums, hn::And(both, equal));
    }
    for (Counter emit(tail); i < run.size(); ++i) emit.Offer(*table.For(run[i].key), run[i], true);
  });
  const auto sum = [&](auto parts) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(d, parts)); };
  tail.counted += {sum(matches), static_cast<uint32_t>(sum(checksums) >> 32)};
  return tail.counted;
}

}  // namespace
}  // namespace teecost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace teecost {

HWY_EXPORT(CountMatches);

constexpr size_t kSampleRows = 1024;
// Keys count as dense if their range has at most so many for each row.
constexpr uint64_t kMostKeysPerRow = 2;

std::optional<KeyRange> FindDenseRange(Table build) {
  if (build.size() < kSampleRows) return {};
  uint64_t least = UINT32_MAX, most = 0;
  std::bitset<64> low_bits;
  for (size_t i = 0; i < kSampleRows; ++i) {
    // Uneven steps, or sorted keys could all have the same low bits.
    const size_t even = i * (build.size() - 1) / (kSampleRows - 1);
    const uint64_t key = build[even - std::min<size_t>(even, i * i % 61)].key;
    least = std::min(least, key), most = std::max(most, key);
    low_bits.set(key % 64);
  }
  // Keys that share their low bits would share a partition.
  if (most - least > kMostKeysPerRow * build.size() || low_bits.count() < 24) return {};
  // Random rows miss a 64th at one end of the range once in ten million samples.
  const uint64_t margin = (most - least) / 64 + 64, first = least - std::min(least, margin);
  return KeyRange{static_cast<uint32_t>(first),
                  std::min<uint64_t>(most + margin, UINT32_MAX) - first + 1};
}

DirectTable::DirectTable(KeyRange range, unsigned bits, Memory& memory)
    : first_(range.first), bits_(bits), slots_(memory.Get<Tuple>((range.count >> bits) + 2)) {}

bool DirectTable::Join(const Blocks& build, Blocks::Part built, const Blocks& probe,
                       Blocks::Part probed, Result& result, size_t thread) {
  const DirectSlots table{slots_.data(), first_, static_cast<uint32_t>(slots_.size() - 1), bits_};
  // An empty slot holds a key of another partition, so it matches nothing.
  const uint32_t foreign = static_cast<uint32_t>(built.partition) ^ 1;
  std::ranges::fill(slots_.span(), Tuple{foreign, 0});
  size_t rows = 0;
  build.Visit(built, [&](Table run, const Tuple* later) {
    for (size_t i = 0; i < run.size(); i += 8) __builtin_prefetch(later + i);
    Pipeline<8>(
        run.size(), [&](size_t i) { return table.For(run[i].key); },
        [&](size_t i, Tuple* slot) { *slot = run[i]; });
    rows += run.size();
  });
  // A row that has overwritten another, or lies outside the range, is missing from this count.
  uint32_t filled = 0;
  for (const Tuple slot : slots_.span().first(table.last)) filled += slot.key != foreign;
  if (filled != rows) return false;
  if (result.Stores()) {
    Writer emit(result.Of(thread));
    probe.Visit(probed, [&](Table run, const Tuple*) {
      for (const Tuple row : run) emit.Offer(*table.For(row.key), row, true);
    });
  } else {
    result.Of(thread).counted += HWY_DYNAMIC_DISPATCH(CountMatches)(table, probe, probed);
  }
  return true;
}

}  // namespace teecost
#endif  // HWY_ONCE
#endif  // TEECOST_HIGHWAY
