#include "scans/random_access.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <vector>

namespace teecost {
namespace {

TEST(RandomAccess, ReadsAndWritesGoWhereTheGeneratorSays) {
  std::mt19937 random(5);
  for (uint64_t trial = 0; trial < 200; ++trial) {
    const uint64_t size = 1 + (trial < 20 ? trial : random() % 3000), accesses = random() % 2000;
    std::linear_congruential_engine<uint64_t, 6364136223846793005, 1442695040888963407, 0> lcg(0);
    std::vector<uint64_t> words(size), expected(size);
    uint64_t sum = 0;
    for (uint64_t number = 1; number <= accesses; ++number) {
      const uint64_t at = (lcg() >> 32) * size >> 32;
      expected.at(at) = number;
      sum += (2 * at + 1) * (2 * at + 1);
    }
    WriteRandomly(words, accesses);
    ASSERT_EQ(words, expected) << "trial " << trial;
    FillForReads(words);
    ASSERT_EQ(ReadRandomly(words, accesses), sum) << "trial " << trial;
    const uint64_t first = random() % (accesses + 1);
    ASSERT_EQ(ReadRandomly(words, first) + ReadRandomly(words, accesses - first, first), sum);
  }
}

TEST(RandomAccess, TheChaseVisitsEveryLineOnceInTheOrderOfTheRanks) {
  std::mt19937 random(5);
  for (size_t trial = 0; trial < 150; ++trial) {
    std::vector<Link> lines(1 + (trial < 130 ? trial : random() % 5000));
    const Link* const first = MakeCycle(lines);
    const Link* link = first;
    for (size_t rank = 0; rank < lines.size(); ++rank, link = link->next) {
      ASSERT_TRUE(link >= lines.data() && link < lines.data() + lines.size());
      ASSERT_EQ(link->rank, rank) << lines.size() << " lines";
    }
    ASSERT_EQ(link, first);
    const uint64_t accesses = random() % 10'000;
    ASSERT_EQ(Chase(first, accesses)->rank, accesses % lines.size());
  }
}

TEST(RandomAccess, TheCycleHasNoStrideThatAPrefetcherCouldLearn) {
  for (const size_t size : {1000u, 4096u, 32768u}) {
    std::vector<Link> lines(size);
    MakeCycle(lines);
    std::map<ptrdiff_t, size_t> strides;
    size_t most = 0;
    for (const Link& link : lines) most = std::max(most, ++strides[link.next - &link]);
    EXPECT_LE(most, 12u) << size << " lines";
  }
}

}  // namespace
}  // namespace teecost
