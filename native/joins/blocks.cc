#include "joins/blocks.h"

#ifdef TEECOST_HIGHWAY

#include <vector>

namespace teecost {
namespace {

// A block and its sorted copy have to fit the caches.
constexpr size_t kLeastBlockRows = 1 << 13, kMostBlockRows = 1 << 19;
// Blocks that a thread takes at once: one cache line of each partition's edges.
constexpr size_t kBlocksPerTask = 16;

}  // namespace

Blocks::Blocks(Table table, unsigned bits, uint32_t factor, Team& team, Memory& memory)
    : bits_(bits) {
  const size_t partitions = Partitions();
  const size_t block_rows = std::clamp(partitions * kRunRows, kLeastBlockRows, kMostBlockRows);
  blocks_ = (table.size() + block_rows - 1) / block_rows;
  rows_ = memory.Get<Tuple>(table.size() + kReadableRows);
  edges_ = memory.Get<uint32_t>((partitions + 1) * blocks_);
  std::vector<BlockSorter> sorters;
  while (sorters.size() < team.Size())
    sorters.emplace_back(std::min(block_rows, table.size()), bits, memory, factor);
  const size_t tasks = std::min(blocks_, std::max(blocks_ / kBlocksPerTask, 16 * team.Size()));
  team.ForEach(tasks, [&](size_t thread, size_t task) {
    BlockSorter& sorter = sorters[thread];
    const Range own = Share(blocks_, task, tasks);
    for (size_t index = own.begin; index < own.end; ++index) {
      const size_t first = index * block_rows;
      const Table block = table.subspan(first, std::min(block_rows, table.size() - first));
      sorter.Sort(block, &rows_[first]);
      edges_[index] = static_cast<uint32_t>(first);
      for (size_t p = 0; p < partitions; ++p)
        edges_[(p + 1) * blocks_ + index] = edges_[index] + sorter.ends[p];
    }
  });
}

size_t Blocks::Rows(Part part) const {
  size_t rows = 0;
  Visit(part, [&](Table run, const Tuple*) { rows += run.size(); });
  return rows;
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
