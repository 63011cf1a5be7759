// Every join of Algorithms(), on every instruction set that it has, against a simple reference.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>
#include <unordered_map>

#include "common/isa.h"
#include "joins/algorithms.h"
#include "joins/buckets.h"
#include "joins/hash.h"
#include "joins/tables.h"

namespace teecost {
namespace {

using Rows = std::vector<Tuple>;

class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}
  uint32_t operator()() { return static_cast<uint32_t>(engine_()); }
  uint32_t Below(size_t limit) { return static_cast<uint32_t>(engine_() % limit); }

 private:
  std::mt19937 engine_;
};

// Each turns a number below `domain` into a key. Both tables draw such numbers at random, so both
// have duplicates and rows without a partner.
struct Keys {
  const char* name;
  uint32_t (*make)(uint32_t number, uint32_t domain);
};
constexpr Keys kDense{"dense", [](uint32_t i, uint32_t) { return i; }};
constexpr Keys kSparse{"sparse", [](uint32_t i, uint32_t) { return Scramble(i); }};
constexpr Keys kEnds{"near 0 and 2^32-1",
                     [](uint32_t i, uint32_t) { return i % 2 ? ~(i / 2) : i / 2; }};
constexpr Keys kSameLow{"same low bits", [](uint32_t i, uint32_t domain) {
                          return i << std::countl_zero(domain) | 0x555;
                        }};
constexpr Keys kSameHigh{"same high bits", [](uint32_t i, uint32_t) { return 0xabc00000 | i; }};
constexpr Keys kAllKeys[] = {kDense, kSparse, kEnds, kSameLow, kSameHigh};

Rows Draw(size_t size, Keys keys, size_t domain, Random& random) {
  Rows rows(size);
  for (Tuple& row : rows) {
    // The extreme payloads make whole rows alike, and like what an algorithm may use as a mark.
    const uint32_t payloads[] = {0, UINT32_MAX, random(), random()};
    row = {keys.make(random.Below(domain), static_cast<uint32_t>(domain)), payloads[random() % 4]};
  }
  return rows;
}

// Gives nine rows in ten the key `hot`.
Rows Skewed(Rows rows, uint32_t hot, Random& random) {
  for (Tuple& row : rows) row.key = random.Below(10) ? hot : row.key;
  return rows;
}

// The multiset of matches, which a result is compared with in linear time.
class Reference {
 public:
  Reference(const Rows& build, const Rows& probe, bool keep_matches) {
    std::unordered_map<uint32_t, std::vector<uint32_t>> payloads;
    for (const Tuple row : build) payloads[row.key].push_back(row.payload);
    for (const Tuple row : probe) {
      const auto found = payloads.find(row.key);
      if (found == payloads.end()) continue;
      for (const uint32_t payload : found->second) {
        ++matches;
        checksum += payload ^ row.payload;
        if (!keep_matches) continue;
        const auto [at, fresh] = ids_.try_emplace({row.key, payload, row.payload}, ids_.size());
        if (fresh) counts_.push_back(0);
        ++counts_[at->second];
      }
    }
  }

  bool HasExactly(const Result& result) const {
    std::vector<size_t> counts(counts_.size());
    for (const auto chunk : result.Chunks()) {
      for (const Match& match : chunk) {
        const auto found = ids_.find(match);
        if (found == ids_.end()) return false;
        ++counts[found->second];
      }
    }
    return counts == counts_;
  }

  uint64_t matches = 0;
  uint32_t checksum = 0;

 private:
  struct Alike {
    size_t operator()(const Match& m) const {
      return Scramble(Scramble(Scramble(m.key) + m.build_payload) + m.probe_payload);
    }
    bool operator()(const Match& a, const Match& b) const {
      return a.key == b.key && a.build_payload == b.build_payload &&
             a.probe_payload == b.probe_payload;
    }
  };
  std::unordered_map<Match, size_t, Alike, Alike> ids_;
  std::vector<size_t> counts_;
};

// Calls check(algorithm) for each entry, and for those that use Highway once per instruction set.
void ForEachJoin(const std::function<void(const Algorithm&)>& check) {
  for (const Algorithm& algorithm : Algorithms()) {
    SCOPED_TRACE(std::string(algorithm.name) + " " + std::string(algorithm.variant));
    if (algorithm.variant != "tuned" && algorithm.name != "mway") {
      check(algorithm);
      continue;
    }
    // The best comes last, and so stays chosen.
    const std::vector<std::string> isas = Isas();
    ASSERT_FALSE(isas.empty());
    for (auto isa = isas.rbegin(); isa != isas.rend(); ++isa) {
      SCOPED_TRACE(*isa);
      UseIsa(*isa);
      check(algorithm);
    }
  }
}

bool Same(const Rows& a, const Rows& b) {
  return a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(Tuple)) == 0;
}

struct Setting {
  size_t threads = 2;
  bool stores = false;
  Queue queue = Queue::kLockFree;
  std::optional<unsigned> radix_bits = {};
  bool only_tuned = false;
};

class Joins : public testing::Test {
 protected:
  // Small arrays start as rubbish, and all of them go on to hold what other joins left.
  Joins() {
    std::vector<Array<char>> arrays;
    for (size_t bytes = 4096; bytes < 100'000; bytes += bytes / 8) {
      for (int i = 0; i < 4; ++i) {
        std::memset(arrays.emplace_back(memory_.Get<char>(bytes)).data(), 0xa5, bytes);
      }
    }
  }

  void Check(const Rows& build, const Rows& probe, Setting setting) {
    SCOPED_TRACE(testing::Message()
                 << build.size() << " x " << probe.size() << " rows, " << setting.threads
                 << " threads, " << (setting.stores ? "stored, " : "counted, ")
                 << (setting.queue == Queue::kMutex ? "mutex" : "lock-free") << ", radix bits "
                 << (setting.radix_bits ? std::to_string(*setting.radix_bits) : "chosen"));
    const Reference expected(build, probe, setting.stores);
    const Rows build_before = build, probe_before = probe;
    Team team(setting.threads);
    ForEachJoin([&](const Algorithm& algorithm) {
      if (setting.only_tuned && algorithm.variant != "tuned") return;
      Phases phases;
      Result result(team.Size(), setting.stores ? &results_ : nullptr);
      algorithm.run(build, probe,
                    {team, memory_, phases, result, setting.queue, setting.radix_bits});
      const Answer answer = result.Total();
      ASSERT_EQ(answer.matches, expected.matches);
      ASSERT_EQ(answer.checksum, expected.checksum);
      ASSERT_TRUE(!setting.stores || expected.HasExactly(result));
      ASSERT_TRUE(Same(build, build_before) && Same(probe, probe_before));
    });
  }

  void CheckDrawn(size_t build_rows, size_t probe_rows, Keys keys, size_t domain, Setting setting) {
    SCOPED_TRACE(testing::Message() << domain << " keys, " << keys.name);
    const Rows build = Draw(build_rows, keys, domain, random_);
    Check(build, Draw(probe_rows, keys, domain, random_), setting);
  }

  Random random_{5};
  Memory memory_, results_;
};

TEST_F(Joins, EmptyAndTinyTables) {
  for (const size_t build_rows : {0u, 1u, 2u, 11u}) {
    for (const size_t probe_rows : {0u, 1u, 3u, 33u}) {
      for (const bool stores : {false, true}) {
        CheckDrawn(build_rows, probe_rows, kEnds, 2, {1 + random_.Below(2), stores});
      }
    }
  }
}

TEST_F(Joins, DenseKeysAreAddressedDirectlyUnlessAPartitionHasADuplicateOrAStranger) {
  const auto path = [&](const Rows& build, const Rows& probe) {
    for (const bool stores : {false, true}) {
      Check(build, probe, {.stores = stores, .radix_bits = 4, .only_tuned = true});
    }
    Team team(2);
    Phases phases;
    Result result(team.Size());
    FindJoin("rho", "tuned")(build, probe, {team, memory_, phases, result, Queue::kLockFree, 4});
    return std::string(result.path);
  };
  for (const uint32_t first : {0u, 1'000'000u, UINT32_MAX - 5999}) {
    // A third of the keys are missing, and half of the probes lie outside the range.
    Rows build, probe;
    for (uint32_t i = 0; i < 6000; ++i) {
      if (random_.Below(3)) build.push_back({first + i, random_()});
      probe.push_back({first - 3000 + random_.Below(12'000), random_()});
    }
    EXPECT_EQ(path(build, probe), "direct");
    build[1].key = build[2].key;
    EXPECT_EQ(path(build, probe), "direct and hashed");
    probe[0].key = build[1].key = first + (1u << 31);
    EXPECT_EQ(path(build, probe), "direct and hashed");
    for (Tuple& row : build) row.key = Scramble(row.key);
    EXPECT_EQ(path(build, build), "hashed");
  }
}

TEST_F(Joins, MoreThreadsThanRows) {
  CheckDrawn(0, 0, kDense, 1, {.threads = 5});
  CheckDrawn(2, 3, kDense, 1, {.threads = 5, .stores = true});
  CheckDrawn(6, 4, kSparse, 3, {.threads = 9, .queue = Queue::kMutex});
}

TEST_F(Joins, RandomSizesKeysAndSettings) {
  for (size_t trial = 0; trial < 60 && !HasFailure(); ++trial) {
    const size_t build_rows = random_.Below(8u << random_.Below(10));
    const size_t probe_rows = random_.Below(8u << random_.Below(10));
    // From eight rows a key to mostly none.
    const size_t domain = 1 + (4 * build_rows >> random_.Below(6));
    CheckDrawn(build_rows, probe_rows, kAllKeys[trial % 5], domain,
               {1 + trial % 3, trial % 2 == 0, trial % 4 < 2 ? Queue::kLockFree : Queue::kMutex});
  }
}

TEST_F(Joins, OneKeyOnBothSides) {
  for (const uint32_t key : {0u, UINT32_MAX}) {
    const auto rows = [&](size_t size) {
      Rows all = Draw(size, kDense, 1, random_);
      for (Tuple& row : all) row.key = key;
      return all;
    };
    const Rows many = rows(1103), few = rows(13);
    Check(many, few, {.stores = key == 0});
    Check(few, many, {.stores = key != 0});
  }
}

TEST_F(Joins, ForcedRadixBits) {
  for (const unsigned bits : {0u, 1u, 7u, 14u, 17u}) {
    CheckDrawn(1511, 2003, kDense, 3001, {3, false, Queue::kMutex, bits});
    CheckDrawn(1511, 2003, kSparse, 701, {2, true, Queue::kLockFree, bits});
  }
}

TEST_F(Joins, HeavySkewOnEitherSide) {
  const Rows even = Draw(2003, kSparse, 1009, random_);
  const Rows skewed = Skewed(Draw(20'011, kSparse, 1009, random_), even[0].key, random_);
  Check(skewed, even, {.threads = 3});
  Check(even, skewed, {.stores = true});
}

// Large enough for several blocks, runs and chunks of results, and for three levels of a tree.
TEST_F(Joins, LargeDenseKeys) { CheckDrawn(70'001, 280'009, kDense, 70'001, {.threads = 2}); }

TEST_F(Joins, LargeSparseKeys) { CheckDrawn(140'009, 70'001, kSparse, 150'001, {.threads = 3}); }

TEST_F(Joins, LargeKeysWithTheSameLowBits) {
  CheckDrawn(70'001, 70'003, kSameLow, 65'535, {.threads = 2});
}

TEST_F(Joins, LargeSkewOnEitherSide) {
  const Rows few = {{7, 1}, {8, 2}, {7, 3}, {UINT32_MAX, 4}, {7, 5}};
  Rows skewed = Skewed(Draw(70'001, kEnds, 1009, random_), 7, random_);
  // Few distinct matches are quick to compare, and there are still more than a chunk holds.
  for (Tuple& row : skewed) row.payload %= 64;
  Check(skewed, few, {.threads = 1, .stores = true});
  Check(few, skewed, {.threads = 2});
}

// Left to itself, the tuned radix join partitions none of the tables above.
TEST_F(Joins, TunedPartitionsOfSeveralBlocksAndHelpings) {
  Rows build = Draw(30'011, kSparse, 20'011, random_);
  const Rows probe = Draw(20'021, kSparse, 20'011, random_);
  // Far more than one table holds, and in the midst of blocks without skew.
  for (size_t i = 9'000; i < 19'000; ++i) build[i].key = probe[0].key;
  for (const unsigned bits : {2u, 5u}) {
    Check(build, probe, {1, bits == 2, Queue::kLockFree, bits, true});
  }
  Check(probe, build, {5, false, Queue::kLockFree, 1, true});
}

// With the first factor, these keys crowd into few buckets, so the tables are built again.
TEST_F(Joins, TunedKeysOfAStrideThatCrowds) {
  constexpr Keys kStrided{"strided", [](uint32_t i, uint32_t) { return i * 1607; }};
  Rows build(20'011);
  for (uint32_t i = 0; i < build.size(); ++i) build[i] = {kStrided.make(i, 0), random_()};
  const Rows probe = Draw(5003, kStrided, 30'011, random_);
  Check(build, probe, {2, false, Queue::kLockFree, std::nullopt, true});
  Check(build, probe, {2, true, Queue::kLockFree, 2, true});
}

// Partitions are cut on the build side, on the probe side, and on both.
TEST_F(Joins, TunedSkewThatIsSharedAmongThreads) {
  const Rows even = Draw(2003, kSparse, 4001, random_);
  const Rows skewed = Skewed(Draw(30'011, kSparse, 4001, random_), even[0].key, random_);
  Check(even, skewed, {3, true, Queue::kLockFree, 3, true});
  Check(skewed, even, {3, false, Queue::kLockFree, 3, true});
  Check({skewed.begin(), skewed.begin() + 2003}, {skewed.begin(), skewed.begin() + 1009},
        {4, false, Queue::kLockFree, 2, true});
}

TEST(Buckets, TellCrowdingFromDuplicates) {
  Bucket bucket{{1, 2, 3, 4, 5, 6, 7}, Bucket::kSlots, {}, 1};
  const Buckets table{&bucket, 1, kHashFactor, nullptr, nullptr};
  EXPECT_TRUE(table.IsCrowdedOut(8));
  EXPECT_FALSE(table.IsCrowdedOut(7));
  bucket.keys[5] = 2;
  EXPECT_FALSE(table.IsCrowdedOut(8));
}

// What a bucket holds beside its keys: the marks of empty slots, and its state.
TEST_F(Joins, TunedKeysThatLookLikeABucketsOwnWords) {
  for (const unsigned bits : {0u, 1u, 3u}) {
    std::vector<uint32_t> keys = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    for (unsigned bit = 28; bit < 32; ++bit) keys.push_back(1u << bit);
    for (uint32_t key = 1; key < 9; ++key) keys.push_back(Bucket::kSlots | Bucket::Mark(key));
    Rows probe;
    for (const uint32_t key : keys) probe.insert(probe.end(), 3, {key, random_()});
    for (uint32_t key = 0; key < 9; ++key) {
      for (const size_t copies : {1u, 4u, 9u}) {
        for (const bool stores : {false, true}) {
          Check(Rows(copies, {key, random_()}), probe, {1, stores, Queue::kLockFree, bits, true});
        }
      }
    }
  }
}

#ifdef TEECOST_HIGHWAY
// What a join takes beside its input, as a multiple of that.
double MemoryBeside(const char* name, const char* variant, size_t build_rows, size_t probe_rows,
                    size_t threads, std::optional<unsigned> radix_bits = {}) {
  Team team(threads);
  Memory input, memory;
  const Tables tables = MakeTables(build_rows, probe_rows, {true}, 1, team, input);
  Phases phases;
  Result result(threads);
  FindJoin(name, variant)(tables.build.span(), tables.probe.span(),
                          {team, memory, phases, result, Queue::kLockFree, radix_bits});
  EXPECT_EQ(result.Total().matches, probe_rows);
  return static_cast<double>(memory.PeakBytes()) / static_cast<double>(input.PeakBytes());
}

TEST(JoinMemory, TunedStaysWithinItsBoundWhicheverSideIsLarger) {
  for (const char* name : {"pht", "rho"}) {
    EXPECT_LT(MemoryBeside(name, "tuned", 400'003, 11, 1), 1.5) << name;
    EXPECT_LT(MemoryBeside(name, "tuned", 100'003, 100'003, 1), 1.5) << name;
  }
}

TEST(JoinMemory, IdleThreadsTakeNoShareOfTheInput) {
  EXPECT_LT(MemoryBeside("rho", "tuned", 100'003, 100'003, 4, 0), 5);
  // All probe rows have one key.
  const size_t rows = 2 * Level2Bytes();
  EXPECT_LT(MemoryBeside("mway", "plain", 1, rows, 4), 5.5);
}
#endif

TEST_F(Joins, ASecondRunMapsNoMemory) {
  Team team(3);
  const Tables tables = MakeTables(5003, 20'011, {true}, 1, team, memory_);
  ForEachJoin([&](const Algorithm& algorithm) {
    Memory memory;
    size_t mapped[2];
    for (size_t& bytes : mapped) {
      Phases phases;
      Result result(team.Size());
      algorithm.run(tables.build.span(), tables.probe.span(), {team, memory, phases, result});
      EXPECT_EQ(result.Total().matches, tables.probe.size());
      bytes = memory.TotalBytes();
    }
    EXPECT_GT(mapped[0], 0u);
    EXPECT_EQ(mapped[1], mapped[0]);
  });
}

TEST_F(Joins, ThoseOfThePaperNameTheirPhases) {
  const std::map<std::string_view, std::string> expected = {
      {"pht", "build probe "},
      {"rho", "build copy_1 copy_2 histogram_1 histogram_2 probe "},
      {"inl", "probe "},
      {"crk", "join partition "}};
  Team team(2);
  for (const size_t size : {0u, 1009u}) {
    const Rows rows = Draw(size, kDense, 1009, random_);
    for (const Algorithm& algorithm : Algorithms()) {
      if (algorithm.variant == "tuned" || !expected.contains(algorithm.name)) continue;
      Phases phases;
      Result result(team.Size());
      algorithm.run(rows, rows, {team, memory_, phases, result});
      std::string names;
      for (const auto& [name, seconds] : phases.seconds) {
        names += name + " ";
        EXPECT_TRUE(size ? seconds > 0 : seconds >= 0) << algorithm.name << " " << name;
      }
      EXPECT_EQ(names, expected.at(algorithm.name));
      EXPECT_EQ(phases.untimed > 0, algorithm.name != "rho") << algorithm.name;
    }
  }
}

TEST(IdentityHash, FillsBucketsEvenlyWithDenseKeysAndNearlySoWithTheSameLowBits) {
  for (const unsigned bits : {4u, 9u, 13u}) {
    const uint32_t buckets = 1u << bits;
    for (unsigned shift = 0; shift + bits <= 32; ++shift) {
      std::vector<size_t> loads(buckets);
      for (uint32_t i = 0; i < buckets; ++i) ++loads.at(IdentityHash(i << shift, buckets - 1));
      EXPECT_LE(*std::max_element(loads.begin(), loads.end()), shift ? 12u : 1u)
          << bits << " " << shift;
    }
  }
}

}  // namespace
}  // namespace teecost
