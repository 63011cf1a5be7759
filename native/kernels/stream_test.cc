#include "kernels/stream.h"

#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <vector>

namespace teecost {
namespace {

void Iterate(const StreamArrays& arrays, Range part) {
  for (const auto kernel : {StreamCopy, StreamScale, StreamAdd, StreamTriad}) kernel(arrays, part);
}

TEST(Stream, AnIterationChangesItsOwnPartAlone) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const size_t size = 1 + random() % 70;
    std::vector<double> block(3 * size);
    for (double& value : block) value = static_cast<double>(random() % 1000);
    const Range part = Share(size, random() % 3, 3);
    std::vector<double> expected = block;
    for (size_t i = part.begin; i < part.end; ++i) {
      expected[i] = 15 * block[i];
      expected[size + i] = 3 * block[i];
      expected[2 * size + i] = 4 * block[i];
    }
    Iterate(StreamArrays(block), part);
    ASSERT_TRUE(block == expected) << "round " << round;
  }
}

TEST(Stream, ValidationFindsEachWrongValue) {
  std::vector<double> block(3 * 5);
  const StreamArrays arrays(block);
  const Range all{0, arrays.size};
  StreamFill(arrays, all);
  for (size_t done = 1; done <= kMaxStreamIterations; ++done) {
    Iterate(arrays, all);
    ASSERT_EQ(StreamErrors(arrays, all, done), 0u);
    ASSERT_EQ(StreamErrors(arrays, all, done + 1), block.size());
    double& value = block[done % block.size()];
    const double right = value;
    for (const double factor : {1 + 1e-12, 1 - 1e-12, std::numeric_limits<double>::quiet_NaN()}) {
      value = right * factor;
      ASSERT_EQ(StreamErrors(arrays, all, done), 1u);
    }
    value = right;
  }
}

}  // namespace
}  // namespace teecost
