// For dense keys, a table that needs no hash: the low bits of a key choose its partition, and the
// others are its place in an array.
#pragma once

#include <optional>

#include "joins/blocks.h"

namespace teecost {

struct KeyRange {
  uint32_t first;
  uint64_t count;
};

// Gives a range that most likely holds all keys, if a sample finds them dense. That is only a bet,
// which `DirectTable::Join` checks for each partition.
std::optional<KeyRange> FindDenseRange(Table build);

// A view, to be copied into the loop that uses it.
struct DirectSlots {
  Tuple* slots;
  uint32_t first, last;
  unsigned bits;

  Tuple* For(uint32_t key) const { return slots + std::min((key - first) >> bits, last); }
};

// For one thread.
class DirectTable {
 public:
  DirectTable(KeyRange range, unsigned bits, Memory& memory);

  // Joins parts of one partition. If the build part has a key twice or outside the range, it takes
  // no match and returns false.
  bool Join(const Blocks& build, Blocks::Part built, const Blocks& probe, Blocks::Part probed,
            Result& result, size_t thread);

 private:
  uint32_t first_;
  unsigned bits_;
  // The last one takes the keys outside the range.
  Array<Tuple> slots_;
};

}  // namespace teecost
