// One pass of the paper's radix partitioning: a histogram, prefix sums, and a copy.
#pragma once

#include "joins/join.h"
#include "kernels/histogram.h"

namespace teecost {

// A table is cut into pieces, one for each thread that takes part. Count each piece, Place once,
// then Copy each piece. The rows of a partition keep their order.
class RadixPass {
 public:
  static constexpr unsigned kMaxBits = 10;

  // By the `bits` bits of the key above the `skipped` lowest.
  RadixPass(unsigned bits, unsigned skipped, Variant variant, size_t pieces, Memory& memory);

  // The most that Place uses for so many rows, with padding.
  static size_t Room(size_t rows, unsigned bits);

  void Count(Table table, size_t piece);
  // Lays the partitions out from `output`: with padding, or else back to back.
  void Place(Tuple* output, bool padded = true);
  void Copy(Table table, size_t piece);

  size_t Fanout() const { return fanout_; }
  // After all copying.
  Table Partition(size_t index) const;

 private:
  // Of one piece. It shares no cache line with another thread's.
  struct alignas(64) Bins {
    uint32_t counts[1 << kMaxBits];
    Tuple* cursors[1 << kMaxBits];
  };

  size_t fanout_;
  Radix radix_;
  Histogram histogram_;
  void (*copy_)(Table rows, Radix radix, Tuple** cursors);
  Array<Bins> bins_;
};

}  // namespace teecost
