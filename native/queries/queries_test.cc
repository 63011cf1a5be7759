#include "queries/queries.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <random>
#include <set>

#include "common/isa.h"
#include "common/options.h"
#include "queries/encoding.h"

namespace teecost {
namespace {

Date Midnight(int year, int month, int day) {
  std::tm time{};
  time.tm_year = year - 1900;
  time.tm_mon = month - 1;
  time.tm_mday = day;
  return timegm(&time);
}

struct Sizes {
  size_t nation, customer, orders, part, lineitem;
};

// Random tables in a folder. Any key may repeat or lack a partner, and most other values lie at
// an edge of a predicate.
class QueriesTest : public testing::Test {
 protected:
  void SetUp() override {
    if (Isas().empty()) GTEST_SKIP() << "needs Highway";
    ASSERT_TRUE(mkdtemp(folder_.data()));
  }
  void TearDown() override {
    for (const std::string& path : files_) std::remove(path.c_str());
    rmdir(folder_.c_str());
  }

  void Write(const std::string& name, const void* data, size_t bytes) {
    std::FILE* const file = std::fopen(files_.insert(folder_ + "/" + name).first->c_str(), "w");
    ASSERT_TRUE(file);
    ASSERT_TRUE(bytes == 0 || std::fwrite(data, bytes, 1, file) == 1);
    std::fclose(file);
  }

  void Start(const std::string& table, size_t rows) {
    const std::string text = std::to_string(rows_ = rows) + "\n";
    Write(table + ".rows", text.data(), text.size());
  }

  template <class T>
  std::vector<T> Values(const std::string& name, const std::vector<T>& choices) {
    std::vector<T> column(rows_);
    for (T& value : column) value = choices[random_() % choices.size()];
    Write(name, column.data(), rows_ * sizeof(T));
    return column;
  }

  std::vector<Date> Dates(const std::string& name, const std::vector<Date>& edges) {
    std::vector<Date> near;
    for (const Date edge : edges)
      near.insert(near.end(), {edge - 86'400, edge - 1, edge, edge + 1});
    return Values(name, near);
  }

  // Among them are 0 and 2^32 - 1.
  std::vector<Tuple> Keys(const std::string& name, size_t distinct) {
    std::vector<Tuple> column(rows_);
    for (uint32_t row = 0; row < rows_; ++row) {
      column[row] = {static_cast<uint32_t>(random_() % (distinct + 1) - 1), row};
    }
    Write(name, column.data(), rows_ * sizeof(Tuple));
    return column;
  }

  // Gives the answers to Q3, Q10, Q12 and Q19 by nested loops.
  std::vector<Answer> Generate(const Sizes& sizes) {
    const Date march15 = Midnight(1995, 3, 15), march16 = Midnight(1995, 3, 16);
    const Date october = Midnight(1993, 10, 1);
    const Date year94 = Midnight(1994, 1, 1), year95 = Midnight(1995, 1, 1);
    Start("nation", sizes.nation);
    const auto n_nationkey = Keys("nation.nationkey", sizes.nation);
    Start("customer", sizes.customer);
    const auto c_custkey = Keys("customer.custkey", sizes.customer);
    const auto c_nationkey = Keys("customer.nationkey", sizes.nation);
    const auto segment = Values<uint8_t>("customer.mktsegment", {0, 1, 1, 2});
    Start("orders", sizes.orders);
    const auto o_orderkey = Keys("orders.orderkey", sizes.orders);
    const auto o_custkey = Keys("orders.custkey", sizes.customer);
    const auto ordered = Dates("orders.orderdate", {october, year94, march15});
    Start("part", sizes.part);
    const auto p_partkey = Keys("part.partkey", sizes.part / 16);
    const auto brand = Values<uint8_t>("part.brand", {12, 23, 34, 35});
    const auto size = Values<uint8_t>("part.size", {0, 1, 5, 6, 10, 11, 15, 16});
    const auto container = Values<uint8_t>(
        "part.container", {0, 1, 2, 4, 5, 8, 9, 10, 12, 13, 16, 17, 18, 20, 21, 25});
    Start("lineitem", sizes.lineitem);
    const auto l_orderkey = Keys("lineitem.orderkey", sizes.orders);
    const auto l_partkey = Keys("lineitem.partkey", sizes.part / 16);
    const auto shipped = Dates("lineitem.shipdate", {october, year94, march16});
    const auto committed = Dates("lineitem.commitdate", {year94, year94, year95});
    const auto received = Dates("lineitem.receiptdate", {year94, year95});
    const auto flag = Values<uint8_t>("lineitem.returnflag", {'A', 'N', 'R'});
    const auto mode = Values<uint8_t>("lineitem.shipmode", {kAir, kAirReg, kMail, kRegAir, kShip});
    const auto instruction = Values<uint8_t>("lineitem.shipinstruct", {0, 1, 1, 1, 2});
    const auto quantity = Values<float>(
        "lineitem.quantity", {0.5f, 1, 9.5f, 10, 11, 11.5f, 19.5f, 20, 20.5f, 30, 30.5f});

    std::vector<Answer> answers(4);
    for (uint32_t l = 0; l < sizes.lineitem; ++l) {
      for (const auto [orderkey, o] : o_orderkey) {
        if (orderkey != l_orderkey[l].key) continue;
        if ((mode[l] == kMail || mode[l] == kShip) && shipped[l] < committed[l] &&
            committed[l] < received[l] && received[l] >= year94 && received[l] < year95) {
          answers[2].Add(o, l);
        }
        for (const auto [custkey, c] : c_custkey) {
          if (custkey != o_custkey[o].key) continue;
          if (segment[c] == kBuilding && ordered[o] < march15 && shipped[l] >= march16) {
            answers[0].Add(o, l);
          }
          if (ordered[o] < october || ordered[o] >= year94 || flag[l] != 'R') continue;
          for (const Tuple nation : n_nationkey) {
            if (nation.key == c_nationkey[c].key) answers[1].Add(o, l);
          }
        }
      }
      if ((mode[l] != kAir && mode[l] != kAirReg) || instruction[l] != kDeliverInPerson) continue;
      for (const auto [partkey, p] : p_partkey) {
        if (partkey != l_partkey[l].key || size[p] < 1) continue;
        const int box = container[p] / 8, kind = container[p] % 8;
        const bool common = kind == kBox || kind == kPack || kind == kPkg;
        const float q = quantity[l];
        if ((brand[p] == 12 && box == kSm && (common || kind == kCase) && size[p] <= 5 && q >= 1 &&
             q <= 11) ||
            (brand[p] == 23 && box == kMed && (common || kind == kBag) && size[p] <= 10 &&
             q >= 10 && q <= 20) ||
            (brand[p] == 34 && box == kLg && (common || kind == kCase) && size[p] <= 15 &&
             q >= 20 && q <= 30)) {
          answers[3].Add(p, l);
        }
      }
    }
    return answers;
  }

  std::string Refusal() {
    try {
      Columns columns(folder_, memory_);
      LoadQ12(columns);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "accepted";
  }

  std::string folder_ = testing::TempDir() + "teecost-queries-XXXXXX";
  std::set<std::string> files_;
  std::mt19937 random_{1};
  size_t rows_ = 0;
  Memory memory_;
};

TEST_F(QueriesTest, EveryVariantAgreesWithNestedLoops) {
  constexpr Sizes kFull{7, 101, 409, 1201, 2003};
  // In the third, `tuned` builds on the other side than in the first.
  constexpr Sizes kSizes[] = {kFull,           {0, 0, 0, 0, 0},    {211, 401, 97, 1999, 67},
                              {1, 2, 1, 2, 1}, {3, 0, 70, 0, 131}, {0, 5, 9, 67, 0}};
  constexpr Query (*kLoaders[])(Columns&) = {LoadQ3, LoadQ10, LoadQ12, LoadQ19};
  Team one(1), three(3);
  for (const Sizes& sizes : kSizes) {
    const std::vector<Answer> expected = Generate(sizes);
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_TRUE(sizes.lineitem != kFull.lineitem || expected[i].matches > 20) << i;
      Columns columns(folder_, memory_);
      const Query query = kLoaders[i](columns);
      for (const std::string& isa : Isas()) {
        UseIsa(isa);
        for (const char* variant : {"plain", "unrolled", "tuned"}) {
          SCOPED_TRACE(testing::Message() << "query " << i << ", " << sizes.lineitem << " items, "
                                          << isa << ", " << variant);
          Phases phases;
          Plan plan(variant, random_() % 2 ? one : three, memory_, phases);
          const Answer answer = query(plan);
          ASSERT_EQ(answer.matches, expected[i].matches);
          ASSERT_EQ(answer.checksum, expected[i].checksum);
        }
      }
    }
  }
}

TEST_F(QueriesTest, ABadFileIsNamed) {
  const auto refused = [&](const char* words) {
    return Refusal().find(words) != std::string::npos;
  };
  EXPECT_TRUE(refused("orders.rows: No such file")) << Refusal();
  Generate({1, 1, 2, 1, 3});
  EXPECT_EQ(Refusal(), "accepted");
  std::remove((folder_ + "/lineitem.shipmode").c_str());
  EXPECT_TRUE(refused("lineitem.shipmode: No such file")) << Refusal();
  const Tuple keys[] = {{7, 0}, {8, 2}, {9, 2}};
  Write("orders.orderkey", keys, 8);
  EXPECT_TRUE(refused("orders.orderkey: has 8 bytes, and 2 rows need 16")) << Refusal();
  Write("orders.orderkey", keys, 24);
  EXPECT_TRUE(refused("orders.orderkey: has 24 bytes, and 2 rows need 16")) << Refusal();
  Write("orders.orderkey", keys, 16);
  EXPECT_TRUE(refused("orders.orderkey: row 1 is numbered 2")) << Refusal();
  for (const std::string text : {"", "two", "2 3", "-1", "4294967295"}) {
    Write("orders.rows", text.data(), text.size());
    EXPECT_TRUE(refused("orders.rows: not a number")) << Refusal();
  }
}

TEST(Encoding, DaysAgreeWithTheCLibrary) {
  for (int year = 1970; year < 2100; ++year) {
    for (int month = 1; month <= 12; ++month) {
      ASSERT_EQ(Day(year, month, 28), Midnight(year, month, 28)) << year << "-" << month;
    }
  }
}

}  // namespace
}  // namespace teecost
