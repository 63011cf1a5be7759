// Sorting by partition, of as many rows as fit the caches.
#pragma once

#include "joins/join.h"

namespace teecost {

// Fibonacci hashing. The high bits depend on the whole key, so use those.
inline constexpr uint32_t kHashFactor = 0x9e3779b1u;

// For one thread. A row's partition is the `bits` high bits of key * kHashFactor.
//
// It first bets that no partition gets much more than its share, gives each that much room, and so
// reads the block only once. Where skew loses the bet, it counts first, as it does for the
// following blocks until one would have fitted.
struct BlockSorter {
  BlockSorter(size_t most_rows, unsigned radix_bits, Memory& memory);

  // `sorted` is aligned to 64 bytes.
  void Sort(Table block, Tuple* sorted);

  unsigned bits;
  // A partition's room, in rows, or 0 if the partitions are too small for the bet to pay.
  size_t room;
  bool skewed = false;
  Array<Tuple> scratch;
  // After sorting, where each partition ends.
  Array<uint32_t> ends;
};

}  // namespace teecost
