#include "scans/scan.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "common/isa.h"
#include "scans/column.h"

namespace teecost {
namespace {

using Words = std::vector<uint64_t>;

struct Reference {
  Reference(Column column, Bounds bounds) : bits((column.size() + 63) / 64) {
    for (size_t i = 0; i < column.size(); ++i) {
      sum += uint64_t{column[i]} << (i % 8 * 8);
      if (column[i] < bounds.lower || column[i] > bounds.upper) continue;
      bits[i / 64] |= uint64_t{1} << (i % 64);
      ids.push_back(i);
    }
  }
  Words bits, ids;
  uint64_t sum = 0;
};

// Sizes that are tiny, around a step, or any. Values that are uniform, only 0 and 255, or in runs,
// which put full words beside empty ones. Bounds at the ends, narrow, crossed, or any.
struct Trial {
  explicit Trial(uint32_t number) {
    std::mt19937 random(number);
    const auto byte = [&] { return static_cast<uint8_t>(random()); };
    const size_t sizes[] = {number / 3, 512 * (1 + random() % 8) + random() % 3 - 1,
                            random() % 9000};
    values.resize(sizes[number % 3]);
    const auto shape = random() % 4;
    uint8_t run = byte();
    for (uint8_t& value : values) {
      if (random() % 100 == 0) run = byte();
      value = shape == 0 ? run : shape == 1 ? static_cast<uint8_t>(random() % 2 * 255) : byte();
    }
    const uint8_t a = byte(), b = byte();
    const Bounds choices[] = {
        {0, 255}, {0, 0},   {255, 255}, {255, 0},
        {0, a},   {a, 255}, {a, b},     {a, static_cast<uint8_t>(a + b % 48)}};
    bounds = choices[random() % std::size(choices)];
  }
  std::vector<uint8_t> values;
  Bounds bounds;
};

class Scans : public testing::Test {
 protected:
  void SetUp() override {
    if (Isas().empty()) GTEST_SKIP() << "built without Highway";
  }
  void TearDown() override {
    if (!Isas().empty()) UseIsa(Isas().front());
  }
  Memory memory;
};

TEST_F(Scans, EachInstructionSetWritesTheReferencesOutputAndNothingMore) {
  // Sanitizers do not see streaming stores, so each output ends in words that have to stay.
  constexpr uint64_t kUntouched = 0xabababababababab, kFirst = (uint64_t{1} << 32) - 100;
  const auto expect = [&](Words expected, const auto& write) {
    expected.resize(expected.size() + 72, kUntouched);
    const auto output = memory.Get<uint64_t>(expected.size());
    std::ranges::fill(output, kUntouched);
    write(output.data());
    EXPECT_TRUE(std::ranges::equal(output, expected));
  };
  std::set<uint64_t (*)(Column)> distinct;
  for (uint32_t number = 0; number < 400 && !HasFailure(); ++number) {
    const Trial trial(number);
    Reference reference(trial.values, trial.bounds);
    for (uint64_t& id : reference.ids) id += kFirst;
    for (const std::string& isa : Isas()) {
      UseIsa(isa);
      for (const bool streaming : {false, true}) {
        SCOPED_TRACE(testing::Message() << isa << ", trial " << number << ", " << streaming);
        const Filters filters = ChooseFilters(streaming);
        distinct.insert(filters.sum);
        EXPECT_EQ(filters.sum(trial.values), reference.sum);
        expect(reference.bits,
               [&](uint64_t* to) { filters.to_bits(trial.values, trial.bounds, to); });
        expect(reference.ids, [&](uint64_t* to) {
          EXPECT_EQ(filters.to_ids(trial.values, trial.bounds, kFirst, to), reference.ids.size());
        });
      }
    }
  }
  EXPECT_GE(distinct.size(), Isas().size());
}

TEST_F(Scans, AnyNumberOfThreadsGivesTheReferencesAnswer) {
  for (const uint32_t threads : {1u, 2u, 5u}) {
    Team team(threads);
    for (uint32_t number = 0; number < 15; ++number) {
      const Trial trial(number);
      const Reference reference(trial.values, trial.bounds);
      uint64_t bits = 0, ids = 0;
      for (size_t k = 0; k < reference.bits.size(); ++k) {
        bits += (2 * k + 1) * (reference.bits[k] ^ (reference.bits[k] >> 32));
      }
      for (size_t k = 0; k < reference.ids.size(); ++k) ids += (2 * k + 1) * reference.ids[k];
      UseIsa(Isas()[number / 3 % Isas().size()]);
      for (const auto& [output, checksum] :
           {std::pair(ScanOutput::kBits, bits), std::pair(ScanOutput::kIds, ids),
            std::pair(ScanOutput::kNone, reference.sum)}) {
        SCOPED_TRACE(testing::Message() << threads << " threads, trial " << number);
        Scan scan(trial.values, trial.bounds, output, number % 2, team, memory);
        scan.Run(2);
        EXPECT_EQ(scan.Answer().checksum, checksum);
        EXPECT_EQ(scan.Answer().matches, output == ScanOutput::kNone ? 0 : reference.ids.size());
      }
    }
  }
}

TEST(Column, HasTheSelectivityThatIsAskedFor) {
  Memory memory;
  Team team(1);
  const auto column = MakeColumn(100'000, team, memory);
  const auto matches = [&](unsigned percent) {
    return static_cast<double>(Reference(column.span(), Selecting(percent)).ids.size());
  };
  EXPECT_EQ(matches(0), 0);
  EXPECT_NEAR(matches(1), 1000, 100);
  EXPECT_NEAR(matches(50), 50'000, 500);
  EXPECT_EQ(matches(100), 100'000);
}

}  // namespace
}  // namespace teecost
