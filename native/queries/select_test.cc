#include "queries/select.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common/isa.h"

namespace teecost {
namespace {

constexpr size_t kSizes[] = {
    0, 1, 2, 63, 64, 65, 127, 1009, kSelectionBlock, 2 * kSelectionBlock + 997};
constexpr uint32_t kUntouched = UINT32_MAX;

// Every column has the ends of its type, and a few values in between, so that each bound is met.
constexpr uint8_t kBytes[] = {0, 1, 2, 3, 126, 127, 128, 129, 254, 255};
constexpr Date kDates[] = {
    INT64_MIN,     -(Date{1} << 32), -1,       0, 1, INT32_MAX, Date{1} << 31,
    Date{1} << 32, INT64_MAX - 1,    INT64_MAX};
constexpr float kFloats[] = {-INFINITY, -1, -0.0f,      0,        0.99999994f,
                             1,         30, 30.000002f, INFINITY, NAN};

class SelectTest : public testing::Test {
 protected:
  void SetUp() override {
    if (Isas().empty()) GTEST_SKIP() << "needs Highway";
  }

  template <class T, size_t kSize>
  T Any(const T (&values)[kSize]) {
    return values[random_() % kSize];
  }

  // Of the exact size, for the sanitizer to see a read beyond it.
  template <class T, size_t kSize>
  std::vector<T> Column(size_t rows, const T (&values)[kSize]) {
    std::vector<T> column(rows);
    for (T& value : column) value = Any(values);
    return column;
  }

  static void Expect(const std::vector<bool>& wanted, const std::vector<Condition>& conditions,
                     Team& team) {
    std::vector<Tuple> keys(wanted.size());
    for (uint32_t row = 0; row < keys.size(); ++row) keys[row] = {Scramble(row), row};
    const auto count = static_cast<size_t>(std::count(wanted.begin(), wanted.end(), true));
    for (const std::string& isa : Isas()) {
      SCOPED_TRACE(isa + ", " + std::to_string(keys.size()) + " rows");
      UseIsa(isa);
      std::vector<Tuple> out(count + 1, {0, kUntouched});
      ASSERT_EQ(Select(keys, conditions, team, out.data()), count);
      ASSERT_EQ(out.back().payload, kUntouched);
      out.pop_back();
      std::vector<bool> found(keys.size());
      for (const Tuple row : out) found.at(row.payload) = row.key == Scramble(row.payload);
      ASSERT_TRUE(found == wanted);
    }
  }

  std::mt19937 random_{1};
};

TEST_F(SelectTest, KeepsTheRowsThatMeetAllConditions) {
  Team one(1), three(3);
  for (const size_t rows : kSizes) {
    const auto bytes = Column(rows, kBytes), more_bytes = Column(rows, kBytes);
    const auto dates = Column(rows, kDates), more_dates = Column(rows, kDates);
    const auto floats = Column(rows, kFloats);
    for (size_t trial = 0; trial < (rows < kSelectionBlock ? 30 : 6); ++trial) {
      std::vector<Condition> conditions;
      std::vector<bool> wanted(rows, true);
      const auto add = [&](Condition condition, const auto& holds) {
        conditions.push_back(condition);
        for (size_t i = 0; i < rows; ++i) wanted[i] = wanted[i] && holds(i);
      };
      const auto add_range = [&]<class T>(const std::vector<T>& column, T low, T high) {
        if (high < low) std::swap(low, high);
        add(Between<T>{column.data(), low, high},
            [&](size_t i) { return column[i] >= low && column[i] <= high; });
      };
      const auto codes = Column(random_() % 13, kBytes);
      for (size_t left = trial % 6; left > 0; --left) {
        const auto kind = random_() % 5;
        if (kind == 0) add_range(bytes, Any(kBytes), Any(kBytes));
        if (kind == 1) add_range(dates, Any(kDates), Any(kDates));
        if (kind == 2) add_range(floats, Any(kFloats), Any(kFloats));
        if (kind == 3) {
          add(OneOf{more_bytes.data(), codes},
              [&](size_t i) { return std::count(codes.begin(), codes.end(), more_bytes[i]); });
        }
        if (kind == 4) {
          add(Earlier{dates.data(), more_dates.data()},
              [&](size_t i) { return more_dates[i] > dates[i]; });
        }
      }
      Expect(wanted, conditions, random_() % 2 ? one : three);
    }
  }
}

// Around the densities at which a block changes from a mask to a list.
TEST_F(SelectTest, EveryConditionWorksOnFewSurvivorsAndOnMany) {
  constexpr size_t kRows = kSelectionBlock + 4099;
  const auto bytes = Column(kRows, kBytes);
  const auto dates = Column(kRows, kDates), more_dates = Column(kRows, kDates);
  const auto floats = Column(kRows, kFloats);
  const uint8_t codes[] = {1, 128, 255};
  const std::pair<Condition, std::function<bool(size_t)>> seconds[] = {
      {Between<uint8_t>{bytes.data(), 0, 255}, [](size_t) { return true; }},
      {Between<uint8_t>{bytes.data(), 2, 128},
       [&](size_t i) { return bytes[i] > 1 && bytes[i] < 129; }},
      {Between<Date>{dates.data(), -1, 1}, [&](size_t i) { return dates[i] > -2 && dates[i] < 2; }},
      {Between<float>{floats.data(), 1, 30},
       [&](size_t i) { return floats[i] == 1 || floats[i] == 30; }},
      {OneOf{bytes.data(), codes},
       [&](size_t i) { return bytes[i] == 1 || bytes[i] == 128 || bytes[i] == 255; }},
      {Earlier{dates.data(), more_dates.data()},
       [&](size_t i) { return more_dates[i] > dates[i]; }}};
  Team team(2);
  constexpr size_t kEighth = kSelectionBlock / 8;
  for (const size_t survivors : {kEighth / 8 - 1, kEighth - 1, kEighth}) {
    std::vector<uint8_t> first(kRows);
    std::fill_n(first.begin(), survivors, 1);
    std::shuffle(first.begin(), first.begin() + kSelectionBlock, random_);
    first.back() = 1;
    for (const auto& [second, holds] : seconds) {
      std::vector<bool> wanted(kRows);
      for (size_t i = 0; i < kRows; ++i) wanted[i] = first[i] && holds(i);
      Expect(wanted, {Between<uint8_t>{first.data(), 1, 1}, second}, team);
    }
  }
}

}  // namespace
}  // namespace teecost
