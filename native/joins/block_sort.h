// Sorting by partition, of as many rows as fit the caches.
#pragma once

#include "joins/join.h"

namespace teecost {

// Fibonacci hashing. The high bits depend on the whole key, so use those.
inline constexpr uint32_t kHashFactor = 0x9e3779b1u;

// For one thread. A row's partition is the `bits` high bits of key * `factor`.
//
// It bets that no partition gets much more than its share, gives each that much room, and so reads
// the block only once. Where skew loses the bet, the rooms are fitted to that block's partitions
// and it is read again. The following blocks keep those rooms.
struct BlockSorter {
  BlockSorter(size_t most_rows, unsigned radix_bits, Memory& memory,
              uint32_t key_factor = kHashFactor);

  // `sorted` is aligned to 64 bytes.
  void Sort(Table block, Tuple* sorted);

  // Fits the rooms to the sizes that `ends` holds.
  void MakeRoom();

  unsigned bits;
  uint32_t factor;
  // In rows. It is 0 if the partitions are too small for the bet to pay.
  size_t least_room;
  Array<Tuple> scratch;
  // Where each partition's room starts in `scratch`. A further one marks the end.
  Array<uint32_t> starts;
  // After sorting, where each partition ends.
  Array<uint32_t> ends;
};

}  // namespace teecost
