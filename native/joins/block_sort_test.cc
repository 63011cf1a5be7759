#include "joins/block_sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "common/isa.h"

#ifdef TEECOST_HIGHWAY

namespace teecost {
namespace {

constexpr unsigned kBits = 5;
constexpr size_t kMostRows = 2048;

uint32_t PartitionOf(Tuple row) { return row.key * kHashFactor >> (32 - kBits); }

// Sorts a shuffled block with so many rows in each partition, and compares with a stable sort.
void Check(BlockSorter& sorter, const std::vector<size_t>& sizes, std::mt19937& random,
           Memory& memory) {
  constexpr uint32_t kInverse = 0x0e8b2f51;
  static_assert(kInverse * kHashFactor == 1);
  std::vector<Tuple> rows;
  std::vector<uint32_t> ends;
  for (uint32_t p = 0; p < sizes.size(); ++p) {
    for (size_t i = 0; i < sizes[p]; ++i) {
      const uint32_t hash = p << (32 - kBits) | static_cast<uint32_t>(random()) >> kBits;
      rows.push_back({hash * kInverse, static_cast<uint32_t>(rows.size())});
    }
    ends.push_back(static_cast<uint32_t>(rows.size()));
  }
  std::ranges::shuffle(rows, random);
  const auto sorted = memory.Get<Tuple>(rows.size());
  sorter.Sort(rows, sorted.data());
  std::ranges::stable_sort(rows, {}, PartitionOf);
  EXPECT_TRUE(std::ranges::equal(sorter.ends, ends));
  EXPECT_TRUE(std::ranges::equal(
      sorted, rows, [](Tuple a, Tuple b) { return a.key == b.key && a.payload == b.payload; }));
}

TEST(BlockSorter, WinsOrLosesItsBetAndThenFitsItsRooms) {
  std::mt19937 random(7);
  Memory memory;
  // The best comes last, and so stays chosen.
  const std::vector<std::string> isas = Isas();
  for (auto isa = isas.rbegin(); isa != isas.rend(); ++isa) {
    UseIsa(*isa);
    BlockSorter sorter(kMostRows, kBits, memory);
    ASSERT_GT(sorter.least_room, 0u);
    for (size_t trial = 0; trial < 100 && !HasFailure(); ++trial) {
      SCOPED_TRACE(*isa + ", trial " + std::to_string(trial));
      // Runs that are mostly empty, shorter than a cache line, or longer.
      std::vector<size_t> sizes(1 << kBits);
      const size_t limits[] = {2, 9, 50}, limit = limits[random() % 3];
      for (size_t& size : sizes) size = random() % limit;
      // One is exactly full or a row over, or the last has all that a block can hold.
      const size_t one = random() % sizes.size();
      if (const size_t kind = random() % 6; kind < 2) {
        const size_t room = sorter.starts[one + 1] - sorter.starts[one];
        sizes[one] = std::min(room + kind, kMostRows / 5);
      } else if (kind == 2) {
        std::ranges::fill(sizes, 0);
        sizes.back() = kMostRows;
      }
      Check(sorter, sizes, random, memory);
      EXPECT_LE(8 + sorter.starts[sizes.size()] + kMostRows, sorter.scratch.size());
      // A block with the same skew wins the bet, so the rooms stay.
      const std::vector<uint32_t> starts(sorter.starts.begin(), sorter.starts.end());
      Check(sorter, sizes, random, memory);
      EXPECT_TRUE(std::ranges::equal(sorter.starts, starts));
    }
  }
}

#ifdef __aarch64__
TEST(Isas, IncludeNeon) { EXPECT_TRUE(Isas().front().starts_with("NEON")) << Isas().front(); }
#endif

}  // namespace
}  // namespace teecost

#endif  // TEECOST_HIGHWAY
