#include "common/memory.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace teecost {
namespace {

constexpr size_t kMiB = 1 << 20;
const size_t kPage = static_cast<size_t>(sysconf(_SC_PAGESIZE));

size_t Address(const Array<char>& array) { return reinterpret_cast<size_t>(array.data()); }

size_t ResidentPages(const Array<char>& array) {
  std::vector<unsigned char> pages(array.size() / kPage);
  EXPECT_EQ(mincore(array.data(), array.size(), pages.data()), 0);
  size_t resident = 0;
  for (const unsigned char page : pages) resident += page & 1u;
  return resident;
}

TEST(Memory, GivesAlignedArraysThatDoNotOverlapUnderEachPolicy) {
  for (const MemoryPolicy policy :
       {MemoryPolicy{}, {.keep = false}, {.huge_pages = true}, {.outside = true}}) {
    Memory memory(policy);
    std::vector<Array<char>> arrays;
    for (const size_t size : {0u, 1u, 4096u, 4097u, 4097u, 300'001u}) {
      arrays.push_back(memory.Get<char>(size));
      EXPECT_EQ(arrays.back().size(), size);
      EXPECT_EQ(Address(arrays.back()) % kPage, 0u);
      std::memset(arrays.back().data(), static_cast<int>(arrays.size()), size);
    }
    for (size_t i = 0; i < arrays.size(); ++i) {
      EXPECT_EQ(static_cast<size_t>(std::count(arrays[i].begin(), arrays[i].end(), i + 1)),
                arrays[i].size());
    }
    EXPECT_TRUE(!policy.huge_pages || Address(arrays.back()) % (2 * kMiB) == 0);
  }
}

TEST(Memory, KeepsAnArrayForAnotherOfAboutItsSize) {
  Memory memory;
  const size_t address = Address(memory.Get<char>(kMiB));
  const size_t total = memory.TotalBytes();
  EXPECT_GE(total, kMiB);
  EXPECT_EQ(Address(memory.Get<char>(kMiB)), address);
  EXPECT_EQ(Address(memory.Get<char>(kMiB - kMiB / 8)), address);
  EXPECT_EQ(memory.TotalBytes(), total);
  EXPECT_NE(Address(memory.Get<char>(kMiB / 2)), address);
  EXPECT_NE(Address(memory.Get<char>(kMiB + kMiB / 8)), address);
  EXPECT_EQ(memory.PeakBytes(), memory.TotalBytes());
}

TEST(Memory, MapsEachArrayAfreshIfItKeepsNone) {
  Memory memory({.keep = false});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(memory.Get<char>(kMiB)[0]++, 0);
  EXPECT_GE(memory.PeakBytes(), kMiB);
  EXPECT_EQ(memory.TotalBytes(), 3 * memory.PeakBytes());
}

TEST(Memory, TouchesThePagesOnlyOfWhatItKeeps) {
  Memory kept, fresh({.keep = false});
  EXPECT_EQ(ResidentPages(kept.Get<char>(kMiB)), kMiB / kPage);
  EXPECT_EQ(ResidentPages(fresh.Get<char>(kMiB)), 0u);
}

TEST(Memory, TakesAMovedArrayBackOnce) {
  Memory memory;
  {
    Array<char> first = memory.Get<char>(1), second = std::move(first);
    first = std::move(second);
  }
  const size_t total = memory.TotalBytes();
  const auto reused = memory.Get<char>(1), fresh = memory.Get<char>(1);
  EXPECT_NE(Address(reused), Address(fresh));
  EXPECT_EQ(memory.TotalBytes(), 2 * total);
}

TEST(Memory, GivesAnArrayToOneThreadAtATime) {
  Memory memory;
  Team(3).Run([&](size_t thread) {
    for (size_t i = 0; i < 500; ++i) {
      const auto array = memory.Get<size_t>(1 + i % 2 * 1000);
      array[0] = thread;
      const auto other = memory.Get<size_t>(1);
      other[0] = 3;
      ASSERT_EQ(array[0], thread);
    }
  });
}

#ifdef __SANITIZE_ADDRESS__
TEST(MemoryDeathTest, ShowsTheSanitizerWhereAndWhenAnArrayEnds) {
  Memory memory;
  volatile char* given_back = memory.Get<char>(1).data();
  const auto array = memory.Get<volatile char>(kPage * 2);
  EXPECT_DEATH(array[array.size()] = 1, "use-after-poison");
  EXPECT_DEATH(*given_back = 1, "use-after-poison");
}
#endif

TEST(Memory, RefusesMoreSharedMemoryThanThereIsRoomFor) {
  const auto room = std::filesystem::space("/dev/shm").capacity;
  if (room == 0) GTEST_SKIP() << "/dev/shm has no limit";
  Memory memory({.keep = false, .outside = true});
  EXPECT_THROW(memory.Get<char>(room + 1), std::runtime_error);
}

}  // namespace
}  // namespace teecost
