#include "joins/inl.h"

#include <algorithm>

#include "joins/radix_pass.h"

namespace teecost {
namespace {

// Nodes and leaves of four cache lines.
constexpr size_t kFanout = 32;

size_t Parents(size_t children) { return (children + kFanout - 1) / kFanout; }

// A stable pass for each byte of the key.
Array<Tuple> Sorted(Table table, const JoinContext& context) {
  auto sorted = context.memory.Get<Tuple>(table.size());
  auto spare = context.memory.Get<Tuple>(table.size());
  for (unsigned skipped = 0; skipped < 32; skipped += 8) {
    RadixPass pass(8, skipped, Variant::kUnrolled, context.team.Size(), context.memory);
    context.team.Run([&](size_t thread) { pass.Count(table, thread); });
    pass.Place(spare.data(), /*padded=*/false);
    context.team.Run([&](size_t thread) { pass.Copy(table, thread); });
    std::swap(sorted, spare);
    table = sorted.span();
  }
  return sorted;
}

// Bulk-loaded, so the leaves are full and lie in order: leaf i starts at row i * kFanout.
class Tree {
 public:
  Tree(Table table, const JoinContext& context) : rows_(Sorted(table, context)) {
    size_t nodes = 0;
    for (size_t level = Parents(table.size()); level > 1; ++height_)
      nodes += level = Parents(level);
    nodes_ = context.memory.Get<Node>(nodes);
    // Each level follows the one below it, whose first is `first`.
    size_t first = 0, children = Parents(table.size()), next = 0;
    for (size_t level = 0; level < height_; ++level) {
      for (size_t i = 0; i < Parents(children) * kFanout; ++i) {
        // The last node of a level repeats its last child until it is full.
        const size_t child = first + std::min(i, children - 1);
        Node& node = nodes_[next + i / kFanout];
        node.children[i % kFanout] = static_cast<uint32_t>(child);
        node.largest[i % kFanout] =
            level ? nodes_[child].largest[kFanout - 1] : Leaf(child).back().key;
      }
      first = next;
      next += children = Parents(children);
    }
    root_ = first;
  }

  // The rows from the first whose key is at least `key`. Its duplicates may fill many leaves.
  Table From(uint32_t key) const {
    size_t at = root_;
    for (size_t level = 0; level < height_; ++level) {
      const Node& node = nodes_[at];
      // Counting has no branch to mispredict, unlike a binary search.
      uint32_t smaller = 0;
      for (const uint32_t largest : node.largest) smaller += largest < key;
      if (smaller == kFanout) return {};
      at = node.children[smaller];
    }
    size_t row = at * kFanout;
    for (const Tuple& other : Leaf(at)) row += other.key < key;
    return rows_.span().subspan(row);
  }

 private:
  struct Node {
    // The largest key below each child.
    uint32_t largest[kFanout];
    // Leaves on the lowest level, and nodes above it.
    uint32_t children[kFanout];
  };

  Table Leaf(size_t leaf) const {
    return {&rows_[leaf * kFanout], std::min(kFanout, rows_.size() - leaf * kFanout)};
  }

  Array<Tuple> rows_;
  Array<Node> nodes_;
  size_t height_ = 0, root_ = 0;
};

[[gnu::flatten]] void LookUp(const Tree& tree, Table own, Result& result, size_t thread) {
  result.With(thread, [&](auto&& emit) {
    for (const Tuple row : own) {
      for (const Tuple other : tree.From(row.key)) {
        if (other.key != row.key) break;
        emit(row.key, row.payload, other.payload);
      }
    }
  });
}

}  // namespace

void Inl(Table build, Table probe, const JoinContext& context) {
  std::optional<Tree> tree;
  context.phases.Untimed([&] { tree.emplace(probe, context); });
  context.phases.Time("probe", [&] {
    context.team.Run([&](size_t thread) {
      LookUp(*tree, Share(build, thread, context.team.Size()), context.result, thread);
    });
  });
}

}  // namespace teecost
