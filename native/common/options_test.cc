#include "common/options.h"

#include <gtest/gtest.h>

namespace teecost {
namespace {

Options Parse(const std::vector<std::string>& words) { return {words, {"--rows"}, {"--ssbd"}}; }

TEST(Options, TakesBothSpellingsAndLeavesTheCommandAlone) {
  EXPECT_EQ(Parse({"--rows", "7"}).Number("--rows", 1, 0, 9), 7u);
  EXPECT_EQ(Parse({"--rows=8"}).Number("--rows", 1, 0, 9), 8u);
  const Options options = Parse({"--ssbd", "--", "echo", "--rows"});
  EXPECT_TRUE(options.Has("--ssbd"));
  EXPECT_EQ(options.Command(), (std::vector<std::string>{"echo", "--rows"}));
}

TEST(Options, RefusesWhatIsNotAWholeNumberInRange) {
  for (const char* text : {"", "-1", "1e3", "1,000", "5x", "10", "99999999999999999999999"}) {
    EXPECT_THROW(Parse({"--rows", text}).Number("--rows", 1, 0, 9), UsageError) << text;
  }
}

TEST(Options, RefusesUnknownAndIncompleteOptions) {
  EXPECT_THROW(Parse({"--row", "1"}), UsageError);
  EXPECT_THROW(Parse({"--rows"}), UsageError);
  EXPECT_THROW(Parse({"--ssbd=off"}), UsageError);
}

}  // namespace
}  // namespace teecost
