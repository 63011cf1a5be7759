// Highway compiles this file once for each instruction set.
//
// With speculative store bypass disabled, a load waits until the address of every earlier store
// is known. So each loop here first loads a group into registers, and then does the group's stores.
#include "joins/block_sort.h"

#ifdef TEECOST_HIGHWAY

#include <algorithm>
#include <cmath>
#include <cstring>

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
constexpr size_t kLineRows = 64 / sizeof(Tuple);
// The rows that are moved together. Their places have to fit the general registers.
constexpr size_t kGroupRows = 8;
constexpr size_t kRowsAhead = 256;
// A Xeon partitions a quarter faster if a row's new place is prefetched before the store. An EPYC
// Milan, which lacks AVX-512, does well without.
constexpr bool kPrefetchPlaces = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

struct PartitionOf {
  PartitionOf(unsigned bits, uint32_t key_factor)
      : factor(bits ? key_factor : 0), shift(bits ? 32 - static_cast<int>(bits) : 0) {}
  size_t operator()(Tuple row) const { return row.key * factor >> shift; }
  uint32_t factor;
  int shift;
};

// Keeps the compiler from moving a load past a store.
HWY_INLINE void Fence() { asm volatile("" ::: "memory"); }

// The partitions of a group of rows, 16 bits each, in two general registers.
class GroupPartitions {
 public:
  HWY_INLINE GroupPartitions(const Tuple* rows, PartitionOf partition) {
    const hn::Full128<uint32_t> d;
    const auto of_four = [&](const Tuple* four) HWY_ATTR {
      const auto keys = hn::ConcatEven(d, hn::LoadU(d, &four[2].key), hn::LoadU(d, &four[0].key));
      return hn::ShiftRightSame(hn::Mul(keys, hn::Set(d, partition.factor)), partition.shift);
    };
    const auto packed = hn::Or(of_four(rows), hn::ShiftLeft<16>(of_four(rows + 4)));
    const auto halves = hn::BitCast(hn::Full128<uint64_t>(), packed);
    words_[0] = hn::GetLane(halves), words_[1] = hn::ExtractLane(halves, 1);
  }

  size_t operator[](size_t row) const {
    return words_[row % 4 / 2] >> (row % 2 * 32 + row / 4 * 16) & 0xffff;
  }

 private:
  uint64_t words_[2];
};

// Moves each row to to[next[its partition]++]. A group's partitions are found one group early, so
// that no store's address waits for a multiplication.
HWY_NOINLINE void Scatter(Table rows, PartitionOf partition, uint32_t* next, Tuple* to) {
  const Tuple *row = rows.data(), *const end = row + rows.size();
  if (rows.size() >= 2 * kGroupRows && (partition.factor == 0 || partition.shift >= 16)) {
    const hn::Full128<uint32_t> two;
    const hn::Half<decltype(two)> one;
    for (GroupPartitions now(row, partition); row <= end - 2 * kGroupRows; row += kGroupRows) {
      __builtin_prefetch(row + kRowsAhead);
      const GroupPartitions following(row + kGroupRows, partition);
      hn::Vec<decltype(two)> held[kGroupRows / 2];
      size_t places[kGroupRows];
#pragma GCC unroll 4
      for (size_t i = 0; i < kGroupRows; i += 2) held[i / 2] = hn::LoadU(two, &row[i].key);
      Fence();
#pragma GCC unroll 8
      for (size_t i = 0; i < kGroupRows; ++i) {
        places[i] = next[now[i]]++;
        if constexpr (kPrefetchPlaces) __builtin_prefetch(to + places[i], 1);
      }
      Fence();
#pragma GCC unroll 4
      for (size_t i = 0; i < kGroupRows; i += 2) {
        hn::StoreU(hn::LowerHalf(one, held[i / 2]), one, &to[places[i]].key);
        hn::StoreU(hn::UpperHalf(one, held[i / 2]), one, &to[places[i + 1]].key);
      }
      Fence();
      now = following;
    }
  }
  for (; row != end; ++row) to[next[partition(*row)]++] = *row;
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

// Returns whether every partition had room. Either way, `ends` then holds their sizes.
bool TryScatter(BlockSorter& sorter, Table block, Tuple* scratch) {
  const std::span<uint32_t> next = sorter.ends.span();
  std::copy_n(sorter.starts.data(), next.size(), next.data());
  // Rows beyond a partition's room spoil the next one's, and the counts show it.
  Scatter(block, PartitionOf(sorter.bits, sorter.factor), next.data(), scratch);
  bool fitted = true;
  for (size_t p = 0; p < next.size(); ++p) {
    fitted &= next[p] <= sorter.starts[p + 1];
    next[p] -= sorter.starts[p];
  }
  return fitted;
}

void SortBlock(BlockSorter& sorter, Table block, Tuple* sorted) {
  Tuple* const scratch = sorter.scratch.data() + kLineRows;
  while (!TryScatter(sorter, block, scratch)) sorter.MakeRoom();
  Stream out(sorted);
  for (uint32_t p = 0, end = 0; p < sorter.ends.size(); ++p) {
    out.Append(scratch + sorter.starts[p], sorter.ends[p]);
    sorter.ends[p] = end += sorter.ends[p];
  }
  out.Finish();
}

}  // namespace
}  // namespace teecost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace teecost {

HWY_EXPORT(SortBlock);

namespace {

// Room for `rows`, and for so many of their standard deviations. An odd number of lines spreads
// the partitions over the cache's sets.
size_t RoomFor(size_t rows, double deviations) {
  return ((rows + static_cast<size_t>(deviations * std::sqrt(rows))) / 8 | 1) * 8 + 16;
}

}  // namespace

BlockSorter::BlockSorter(size_t most_rows, unsigned radix_bits, Memory& memory, uint32_t key_factor)
    : bits(radix_bits), factor(key_factor) {
  const size_t partitions = size_t{1} << bits, mean = most_rows >> bits;
  least_room = mean < 32 ? 0 : RoomFor(mean, 5);
  // The rooms add up to the most if all partitions are equal, but for the rounding and the least.
  const size_t rooms = least_room ? (least_room + RoomFor(mean + 1, 8) + 16) << bits : most_rows;
  // A line in front, and at the end space for all rows to overrun the last partition.
  scratch = memory.Get<Tuple>(8 + rooms + most_rows);
  ends = memory.Get<uint32_t>(partitions);
  starts = memory.Get<uint32_t>(partitions + 1);
  for (size_t p = 0; p <= partitions; ++p) starts[p] = static_cast<uint32_t>(p * least_room);
}

void BlockSorter::MakeRoom() {
  for (size_t p = 0; p < ends.size(); ++p) {
    const size_t room = least_room ? std::max(least_room, RoomFor(ends[p], 8)) : ends[p];
    starts[p + 1] = starts[p] + static_cast<uint32_t>(room);
  }
}

void BlockSorter::Sort(Table block, Tuple* sorted) {
  HWY_DYNAMIC_DISPATCH(SortBlock)(*this, block, sorted);
}

}  // namespace teecost
#endif  // HWY_ONCE
#endif  // TEECOST_HIGHWAY
