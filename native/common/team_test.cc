#include "common/team.h"

#include <gtest/gtest.h>

#include <mutex>
#include <random>

#include "common/options.h"

namespace teecost {
namespace {

TEST(Share, CoversAnySizeInNearlyEqualParts) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 500; ++trial) {
    const size_t size = random() >> random() % 64, parts = 1 + random() % 40;
    size_t end = 0;
    for (size_t i = 0; i < parts; ++i) {
      const Range range = Share(size, i, parts);
      ASSERT_EQ(range.begin, end);
      ASSERT_LE(range.size() - size / parts, 1u);
      end = range.end;
    }
    ASSERT_EQ(end, size);
  }
}

// The variables are plain, so the thread sanitizer checks that each Run comes after the last.
TEST(Team, RunsOnEveryThreadAndShowsEachWhatOthersWroteBefore) {
  for (const size_t size : {1u, 2u, 5u}) {
    Team team(size);
    std::vector<size_t> last(size), next(size);
    std::vector<std::thread::id> ids(size);
    for (int round = 0; round < 20; ++round) {
      team.Run([&](size_t thread) {
        next[thread] = last[(thread + 1) % size] + 1;
        ids[thread] = std::this_thread::get_id();
      });
      last.swap(next);
    }
    EXPECT_EQ(last, std::vector<size_t>(size, 20));
    EXPECT_EQ(ids[0], std::this_thread::get_id());
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), size);
  }
}

TEST(Team, DoesEachTaskOnce) {
  Team team(3);
  for (const size_t tasks : {0u, 1u, 2u, 1009u}) {
    std::vector<int> done(tasks);
    team.ForEach(tasks, [&](size_t thread, size_t task) { done.at(task) += thread < 3; });
    EXPECT_EQ(done, std::vector(tasks, 1));
  }
}

TEST(Team, RethrowsFromAnyThreadAndCarriesOn) {
  Team team(3);
  for (size_t first = 0; first < team.Size(); ++first) {
    const auto fail = [&](size_t thread) {
      if (thread >= first) throw std::range_error("failed");
    };
    EXPECT_THROW(team.Run(fail), std::range_error);
    EXPECT_NO_THROW(team.Run([](size_t) {}));
  }
}

TEST(Team, PinsItsThreadsInTurnAndRefusesAnAbsentCpu) {
  // On a thread of its own, since the caller stays pinned.
  std::thread([] {
    const std::vector<int> cpus = AllowedCpus();
    Team(3, cpus).Run(
        [&](size_t thread) { EXPECT_EQ(AllowedCpus(), std::vector{cpus[thread % cpus.size()]}); });
    if (std::thread::hardware_concurrency() < 1023) {
      EXPECT_THROW(Team(2, {1023}), UsageError);
    }
  }).join();
}

TEST(SpinLock, AdmitsOneThreadAtATime) {
  SpinLock lock;
  size_t count = 0;
  Team(3).Run([&](size_t) {
    for (int i = 0; i < 5000; ++i) {
      const std::lock_guard guard(lock);
      ++count;
    }
  });
  EXPECT_EQ(count, 15000u);
}

}  // namespace
}  // namespace teecost
