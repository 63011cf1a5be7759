#include "kernels/histogram.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace teecost {
namespace {

// Random sizes, bin counts and shifts; keys that are uniform, all alike, or only 0 and 2^32-1.
void ExpectRightCounts(Histogram histogram) {
  std::mt19937 engine(7);
  const auto random = [&] { return static_cast<uint32_t>(engine()); };
  for (uint32_t trial = 0; trial < 300; ++trial) {
    const uint32_t bits = random() % 13, shift = random() % (32 - bits), bins = 1u << bits;
    const uint32_t only_key = random();
    std::vector<Tuple> rows(trial < 140 ? trial : random() % 3000);
    std::vector<uint32_t> expected(bins), counts(bins);
    for (Tuple& row : rows) {
      const uint32_t keys[] = {random(), only_key, random() % 2 ? 0 : UINT32_MAX};
      row = {keys[trial % 3], random()};
      ++expected[row.key / (uint64_t{1} << shift) % bins];
    }
    histogram(rows, Radix(bins, shift), counts.data());
    ASSERT_EQ(counts, expected) << rows.size() << " rows, " << bins << " bins, shift " << shift;
  }
}

TEST(Histogram, Plain) { ExpectRightCounts(PlainHistogram); }

TEST(Histogram, UnrolledByEachFactor) {
  for (size_t factor = 1; factor <= kMaxUnroll; ++factor) {
    SCOPED_TRACE(factor);
    ExpectRightCounts(UnrolledHistogram(factor));
  }
}

TEST(Histogram, VectorisedByEachFactorOnEachInstructionSet) {
  if (SimdTargets().empty()) GTEST_SKIP() << "built without Highway";
  std::set<Histogram> distinct;
  for (const std::string& isa : SimdTargets()) {
    for (size_t factor = 1; factor <= kMaxSimdUnroll; ++factor) {
      SCOPED_TRACE(isa + " " + std::to_string(factor));
      ExpectRightCounts(SimdHistogram(factor, isa));
      distinct.insert(SimdHistogram(factor, isa));
    }
  }
  EXPECT_EQ(distinct.size(), SimdTargets().size() * kMaxSimdUnroll);
}

}  // namespace
}  // namespace teecost
