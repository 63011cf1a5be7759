#include "joins/tables.h"

#include <gtest/gtest.h>

#include <cstring>

namespace teecost {
namespace {

TEST(Tables, HoldEachDocumentedRowOnceWhateverTheThreads) {
  Team one(1), three(3);
  Memory memory;
  uint32_t seed = 0;
  for (const size_t n : {0u, 1u, 2u, 3u, 255u, 256u, 257u, 1025u}) {
    for (const size_t m : {size_t{0}, n / 2 + 1, n, 3 * n + n / 3}) {
      const bool sparse = ++seed % 3 == 0;
      SCOPED_TRACE(testing::Message() << n << " x " << m << (sparse ? ", sparse" : ""));
      const auto key = [&](size_t i) {
        return sparse ? Scramble(static_cast<uint32_t>(i + 1)) : static_cast<uint32_t>(i + 1);
      };
      const Tables tables = MakeTables(n, m, {sparse}, seed, three, memory);
      ASSERT_EQ(tables.build.size(), n);
      ASSERT_EQ(tables.probe.size(), m);

      std::map<uint32_t, uint32_t> build, expected;
      for (const Tuple row : tables.build) build[row.key] = row.payload;
      for (uint32_t i = 0; i < n; ++i) expected[key(i)] = Scramble(i);
      ASSERT_EQ(build, expected);

      const size_t period = n ? n : 1;
      std::vector<int> seen(m);
      for (size_t at = 0; at < m; ++at) {
        const Tuple row = tables.probe[at];
        ASSERT_EQ(row.payload / period, at / period);
        ASSERT_EQ(row.key, key(row.payload % period));
        ASSERT_EQ(seen.at(row.payload)++, 0);
      }

      const Tables alone = MakeTables(n, m, {sparse}, seed, one, memory);
      ASSERT_EQ(std::memcmp(alone.build.data(), tables.build.data(), n * sizeof(Tuple)), 0);
      ASSERT_EQ(std::memcmp(alone.probe.data(), tables.probe.data(), m * sizeof(Tuple)), 0);
    }
  }
}

TEST(Tables, HaveStridedKeysAndProbesByZipfsLaw) {
  Team team(2);
  Memory memory;
  const size_t n = 1000, m = 100'000;
  const Tables tables = MakeTables(n, m, {.stride = 7, .zipf = true}, 0, team, memory);
  std::map<uint32_t, double> counts;
  for (const Tuple row : tables.build) counts[row.key] = 0;
  for (const Tuple row : tables.probe) ++counts.at(row.key);
  EXPECT_EQ(counts.rbegin()->first, 7 * n);
  // The sum of 1 / k up to 1,000 is 7.485.
  for (const uint32_t rank : {1u, 2u, 10u}) {
    EXPECT_NEAR(counts[7 * rank] / m * 7.485 * rank, 1, 0.08) << rank;
  }
}

// Pearson's statistic for the hypothesis that `first` and `second` are independent. If each takes
// the values below 16 equally often, its mean is then 225 and its standard deviation 21.
double ChiSquared(size_t rows, const std::function<size_t(size_t)>& first,
                  const std::function<size_t(size_t)>& second) {
  double cells[16][16] = {}, sum = 0;
  for (size_t i = 0; i < rows; ++i) ++cells[first(i)][second(i)];
  const double expected = static_cast<double>(rows) / 256;
  for (const auto& line : cells) {
    for (const double cell : line) sum += (cell - expected) * (cell - expected) / expected;
  }
  return sum;
}

// An order that is too even would flatter partitioning as much as one that is too regular.
TEST(Tables, LookShuffled) {
  Team team(1);
  Memory memory;
  for (const size_t n : {8192u, 8208u, 12'800u}) {
    const Tables a = MakeTables(n, 2 * n, {}, 0, team, memory);
    const Tables b = MakeTables(n, 0, {}, 77, team, memory);
    for (const bool low_bits : {false, true}) {
      const auto group = [&](size_t i) { return low_bits ? i % 16 : i * 16 / n; };
      const auto of = [&](const Tuple* rows, size_t ahead = 0) {
        return [=](size_t i) { return group(rows[(i + ahead) % n].key - 1); };
      };
      const auto build = of(a.build.data());
      const std::map<std::string, double> statistics = {
          {"position", ChiSquared(n, build, group)},
          {"next row", ChiSquared(n, build, of(a.build.data(), 1))},
          {"row 256 later", ChiSquared(n, build, of(a.build.data(), 256))},
          {"probe table", ChiSquared(n, build, of(a.probe.data()))},
          {"other seed", ChiSquared(n, build, of(b.build.data()))},
          {"next period", ChiSquared(n, of(a.probe.data()), of(a.probe.data() + n))}};
      for (const auto& [against, statistic] : statistics) {
        EXPECT_NEAR(statistic, 225, 110) << n << " rows, " << against << ", low bits " << low_bits;
      }
    }
  }
}

}  // namespace
}  // namespace teecost
