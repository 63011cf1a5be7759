// Partitioning in one pass over memory, with no histogram of the table.
//
// The table is cut into blocks. Each is sorted by partition inside the cache and streamed out
// whole, so memory is read once and written once, both in sequence. A partition is then one short
// run in every block. No skew changes the memory that this takes.
#pragma once

#include <algorithm>

#include "joins/block_sort.h"

namespace teecost {

class Blocks {
 public:
  // Into 2^bits partitions, by the high bits of key * `factor`.
  Blocks(Table table, unsigned bits, uint32_t factor, Team& team, Memory& memory);

  // A loop over vectors may read so far beyond any run.
  static constexpr size_t kReadableRows = 4;

  size_t Partitions() const { return size_t{1} << bits_; }

  // The runs that a partition has in some of the blocks.
  struct Part {
    size_t partition;
    Range blocks;
  };
  // The `index`-th of `parts` parts of a partition.
  Part PartOf(size_t partition, size_t index = 0, size_t parts = 1) const {
    return {partition, Share(blocks_, index, parts)};
  }
  size_t Rows(Part part) const;

  // Calls take(run, later) for each run of a part. While at row i of the run, it should prefetch
  // later + i, which is in a run to come.
  template <class Take>
  [[gnu::always_inline]] void Visit(Part part, const Take& take) const {
    for (size_t block = part.blocks.begin; block < part.blocks.end; ++block) {
      const size_t next = std::min(block + 1, blocks_ - 1);
      take(Run(part.partition, block), Run(part.partition, next).data());
    }
  }

 private:
  // The mean length of a run. Longer ones are read faster, and need larger blocks.
  static constexpr size_t kRunRows = 256;

  Table Run(size_t partition, size_t block) const {
    const uint32_t* const edge = &edges_[partition * blocks_ + block];
    return {rows_.data() + edge[0], rows_.data() + edge[blocks_]};
  }

  unsigned bits_;
  size_t blocks_;
  Array<Tuple> rows_;
  // By partition and then block, where a run starts. A further partition marks the ends.
  Array<uint32_t> edges_;
};

}  // namespace teecost
