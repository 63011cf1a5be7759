#include "common/phases.h"

#include <gtest/gtest.h>

#include "common/clock.h"

// These compare readings of one clock that enclose each other, so no load can make them fail.
namespace teecost {
namespace {

constexpr double kWork = 1e-4, kRounding = 1e-9;

void Work() {
  for (const auto start = Clock::now(); SecondsSince(start) < kWork;) continue;
}

TEST(Phases, AddsToANameThatComesAgain) {
  Phases phases;
  phases.Add("a", 1);
  phases.Add("b", 2);
  phases.Add("a", 4);
  EXPECT_EQ(phases.seconds, (std::map<std::string, double>{{"a", 5}, {"b", 2}}));
  phases.Time("a", Work);
  EXPECT_GE(phases.seconds["a"], 5 + kWork - kRounding);
  EXPECT_EQ(phases.untimed, 0);
  EXPECT_TRUE(phases.misses.empty());
}

TEST(Phases, LeavesUntimedWorkOutOfTheEnclosingPhaseOnly) {
  Phases phases;
  const auto start = Clock::now();
  phases.Untimed(Work);
  phases.Time("a", [&] {
    Work();
    phases.Untimed([] {
      for (int i = 0; i < 10; ++i) Work();
    });
  });
  EXPECT_LE(phases.seconds["a"] + phases.untimed, SecondsSince(start) + kRounding);
  EXPECT_GE(phases.seconds["a"], kWork - kRounding);
  EXPECT_GE(phases.untimed, 11 * kWork - kRounding);
}

TEST(Phases, ReportsMissesOnlyWhereTheyAreCounted) {
  const MissCounter counter;
  // A counter that works gives nothing before its first miss, and something ever after.
  const bool before = counter.Read().has_value();
  Phases phases(&counter);
  phases.Time("a", Work);
  EXPECT_GE(phases.misses.contains("a"), before);
  EXPECT_LE(phases.misses.contains("a"), counter.Read().has_value());
}

}  // namespace
}  // namespace teecost
