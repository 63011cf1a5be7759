// Highway compiles this file once for each instruction set.
//
// With speculative store bypass disabled, a load waits until the address of every earlier store
// is known. So each loop here first loads a group into registers, and then does the group's stores.
#include "joins/block_sort.h"

#ifdef TEECOST_HIGHWAY

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "common/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "joins/block_sort.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace teecost::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<uint32_t, 8>;
constexpr size_t kVectorRows = hn::MaxLanes(Words()) / 2;
// As many as leave some vector registers free.
constexpr size_t kGroupRows = 8 * kVectorRows;
// Their lines reach the first-level cache while their places are found, and are still there.
constexpr size_t kBatchRows = 64;
constexpr size_t kRowsAhead = 256;
constexpr size_t kLineRows = 64 / sizeof(Tuple);

struct PartitionOf {
  explicit PartitionOf(unsigned bits)
      : factor(bits ? kHashFactor : 0), shift(bits ? 32 - static_cast<int>(bits) : 0) {}
  size_t operator()(Tuple row) const { return row.key * factor >> shift; }
  uint32_t factor;
  int shift;
};

// Keeps the compiler from moving a load past a store.
HWY_INLINE void Fence() { asm volatile("" ::: "memory"); }

template <class D>
HWY_INLINE void EachLane(D, hn::Vec<D> lanes, size_t first, const auto& take) {
  if constexpr (hn::MaxLanes(D()) > 2) {
    const hn::Half<D> half;
    EachLane(half, hn::LowerHalf(half, lanes), first, take);
    EachLane(half, hn::UpperHalf(half, lanes), first + 2, take);
  } else {
    take(first, hn::GetLane(lanes));
    take(first + 1, hn::ExtractLane(lanes, 1));
  }
}

// Calls take(i, partition of rows[i]) for a group.
HWY_INLINE void EachPartition(const Tuple* rows, PartitionOf partition, const auto& take) {
  const Words d;
  const hn::Repartition<uint64_t, Words> wide;
  // The payloads become 0, so each row's lane holds its partition alone.
  const auto factors = hn::BitCast(d, hn::Set(wide, partition.factor));
  hn::Vec<Words> found[kGroupRows / kVectorRows];
#pragma GCC unroll 8
  for (size_t i = 0; i < kGroupRows; i += kVectorRows) {
    const auto words = hn::LoadU(d, reinterpret_cast<const uint32_t*>(rows + i));
    found[i / kVectorRows] = hn::ShiftRightSame(hn::Mul(words, factors), partition.shift);
  }
  Fence();
#pragma GCC unroll 8
  for (size_t i = 0; i < kGroupRows; i += kVectorRows) {
    EachLane(wide, hn::BitCast(wide, found[i / kVectorRows]), i, take);
  }
}

HWY_NOINLINE void Count(Table rows, PartitionOf partition, uint32_t* counts) {
  const Table rest = rows.last(rows.size() % kGroupRows);
  for (const Tuple* row = rows.data(); row != rest.data(); row += kGroupRows) {
    for (size_t i = 0; i < kGroupRows; i += kLineRows) __builtin_prefetch(row + kRowsAhead + i);
    EachPartition(row, partition, [=](size_t, uint64_t p) HWY_ATTR { ++counts[p]; });
  }
  for (const Tuple row : rest) ++counts[partition(row)];
}

// Two rows to a vector register, and their two places to a general one.
HWY_INLINE void MoveSixteen(const Tuple* rows, const uint32_t* places, Tuple* to) {
  const hn::Full128<uint32_t> two;
  const hn::Half<decltype(two)> one;
  uint64_t both[8];
  hn::Vec<decltype(two)> held[8];
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) {
    std::memcpy(&both[i], places + 2 * i, sizeof both[i]);
    held[i] = hn::LoadU(two, &rows[2 * i].key);
  }
  Fence();
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) {
    hn::StoreU(hn::LowerHalf(one, held[i]), one, &to[both[i] & UINT32_MAX].key);
    hn::StoreU(hn::UpperHalf(one, held[i]), one, &to[both[i] >> 32].key);
  }
}

HWY_NOINLINE void Scatter(Table rows, PartitionOf partition, uint32_t* next, Tuple* to) {
  const Table rest = rows.last(rows.size() % kBatchRows);
  for (const Tuple* row = rows.data(); row != rest.data(); row += kBatchRows) {
    uint32_t places[kBatchRows];
    for (size_t i = 0; i < kBatchRows; i += kLineRows) __builtin_prefetch(row + kRowsAhead + i);
    for (size_t first = 0; first < kBatchRows; first += kGroupRows) {
      EachPartition(row + first, partition, [&](size_t i, uint64_t p) HWY_ATTR {
        __builtin_prefetch(to + (places[first + i] = next[p]++), 1);
      });
    }
    Fence();
    for (size_t i = 0; i < kBatchRows; i += 16) MoveSixteen(row + i, places + i, to);
  }
  for (const Tuple row : rest) to[next[partition(row)]++] = row;
}

// Appends rows to an array past the caches, which saves reading each line only to overwrite it.
class Stream {
 public:
  explicit Stream(Tuple* to) : to_(to) {}

  // What is left of a line waits in front of the next rows, so there has to be room there.
  void Append(Tuple* rows, size_t count) {
    if (waiting_ != 0) std::memmove(rows - kLineRows, end_ - kLineRows, kLineRows * sizeof(Tuple));
    const Tuple* from = rows - waiting_;
    end_ = rows + count;
    for (waiting_ += count; waiting_ >= kLineRows; waiting_ -= kLineRows) {
      for (size_t i = 0; i < kLineRows; i += kVectorRows) {
        hn::Stream(hn::LoadU(Words(), &from[i].key), Words(), &to_[i].key);
      }
      from += kLineRows, to_ += kLineRows;
    }
  }

  void Finish() {
    hwy::FlushStream();
    std::copy(end_ - waiting_, end_, to_);
  }

 private:
  Tuple* to_;
  const Tuple* end_ = nullptr;
  size_t waiting_ = 0;
};

void SortBlock(BlockSorter& sorter, Table block, Tuple* sorted) {
  const PartitionOf partition(sorter.bits);
  const std::span<uint32_t> next = sorter.ends.span();
  const auto room = static_cast<uint32_t>(sorter.room);
  Tuple* const scratch = sorter.scratch.data() + kLineRows;
  const bool bet = room != 0 && !sorter.skewed;
  for (uint32_t p = 0; p < next.size(); ++p) next[p] = bet ? p * room : 0;
  // Rows beyond a partition's room spoil the next one's, and the counts show it.
  bet ? Scatter(block, partition, next.data(), scratch) : Count(block, partition, next.data());
  for (uint32_t p = 0; bet && p < next.size(); ++p) next[p] -= p * room;
  sorter.skewed = std::ranges::max(next) > room;

  Stream out(sorted);
  if (bet && !sorter.skewed) {
    for (uint32_t p = 0, end = 0; p < next.size(); ++p) {
      out.Append(scratch + p * room, next[p]);
      next[p] = end += next[p];
    }
  } else {
    for (uint32_t p = 0, start = 0; p < next.size(); ++p) start += std::exchange(next[p], start);
    Scatter(block, partition, next.data(), scratch);
    out.Append(scratch, block.size());
  }
  out.Finish();
}

}  // namespace
}  // namespace teecost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace teecost {

HWY_EXPORT(SortBlock);

BlockSorter::BlockSorter(size_t most_rows, unsigned radix_bits, Memory& memory) : bits(radix_bits) {
  // Five standard deviations above the mean. An odd number of lines spreads over the cache's sets.
  const size_t mean = most_rows >> bits;
  room = mean < 32 ? 0 : ((mean + static_cast<size_t>(5 * std::sqrt(mean))) / 8 | 1) * 8 + 16;
  // A line in front, and at the end space for all rows to overrun the last partition.
  scratch = memory.Get<Tuple>(8 + (room << bits) + most_rows);
  ends = memory.Get<uint32_t>(size_t{1} << bits);
}

void BlockSorter::Sort(Table block, Tuple* sorted) {
  HWY_DYNAMIC_DISPATCH(SortBlock)(*this, block, sorted);
}

}  // namespace teecost
#endif  // HWY_ONCE
#endif  // TEECOST_HIGHWAY
