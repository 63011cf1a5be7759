#include "joins/direct_table.h"

#ifdef TEECOST_HIGHWAY

#include <bitset>

#include "joins/pipeline.h"

namespace teecost {
namespace {

constexpr size_t kSampleRows = 1024;
// Keys count as dense if their range has at most so many for each row.
constexpr uint64_t kMostKeysPerRow = 2;
constexpr size_t kLineRows = 64 / sizeof(Tuple);

// A view, to be copied into the loop that uses it.
struct Slots {
  Tuple* slots;
  uint32_t first, last;
  unsigned bits;

  Tuple* For(uint32_t key) const { return slots + std::min((key - first) >> bits, last); }
};

void Prefetch(const Tuple* rows, size_t count) {
  for (size_t i = 0; i < count; i += kLineRows) __builtin_prefetch(rows + i);
}

template <class Emit>
[[gnu::noinline]] void Probe(Slots table, const Blocks& probe, Blocks::Part part, Output& output) {
  Emit emit(output);
  probe.Visit(part, [&](Table run, const Tuple* later) {
    size_t i = 0;
    for (; i + kLineRows <= run.size(); i += kLineRows) {
      __builtin_prefetch(later + i);
#pragma GCC unroll 8
      for (size_t k = i; k < i + kLineRows; ++k) emit.Offer(*table.For(run[k].key), run[k], true);
    }
    for (; i < run.size(); ++i) emit.Offer(*table.For(run[i].key), run[i], true);
  });
}

}  // namespace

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
  const Slots table{slots_.data(), first_, static_cast<uint32_t>(slots_.size() - 1), bits_};
  // An empty slot holds a key of another partition, so it matches nothing.
  const uint32_t foreign = static_cast<uint32_t>(built.partition) ^ 1;
  std::ranges::fill(slots_.span(), Tuple{foreign, 0});
  size_t rows = 0;
  build.Visit(built, [&](Table run, const Tuple* later) {
    Prefetch(later, run.size());
    Pipeline<8>(
        run.size(), [&](size_t i) { return table.For(run[i].key); },
        [&](size_t i, Tuple* slot) { *slot = run[i]; });
    rows += run.size();
  });
  // A row that has overwritten another, or lies outside the range, is missing from this count.
  uint32_t filled = 0;
  for (const Tuple slot : slots_.span().first(table.last)) filled += slot.key != foreign;
  if (filled != rows) return false;
  (result.Stores() ? Probe<Writer> : Probe<Counter>)(table, probe, probed, result.Of(thread));
  return true;
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
