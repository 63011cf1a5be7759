// The join of partitions that fit the cache, which RHO and CrkJoin share: a table of chained rows.
#pragma once

#include <atomic>

#include "joins/join.h"

namespace teecost {

// The rows of both tables whose keys have the same low bits.
struct PartitionPair {
  Table build, probe;
  bool CanMatch() const { return !build.empty() && !probe.empty(); }
};

// The bits that give each thread a partition, and a partition of `build` at most `bytes` if keys
// are spread evenly; or those that the context asks for. At most 20.
unsigned PartitionBits(Table build, size_t bytes, const JoinContext& context);

class CacheJoin {
 public:
  // A chain holds row numbers plus one, and 0 ends it.
  struct Chains {
    const Tuple* rows;
    uint32_t *heads, *links;
    uint32_t mask, skipped_bits;
  };

  // Takes the memory to join each of `pairs` once, on any thread. They were partitioned by `bits`.
  CacheJoin(std::span<const PartitionPair> pairs, unsigned bits, Variant variant,
            const JoinContext& context);

  // Valid until this thread's next.
  Chains Build(Table build, size_t thread);
  void Probe(Chains chains, Table probe, size_t thread) const;

 private:
  unsigned bits_;
  Variant variant_;
  Result& result_;
  // Each thread's table, which it reuses and so finds in its cache. After them is one for each
  // partition that is larger: with skew, room for the largest in every thread would be too much.
  Array<uint32_t> words_;
  size_t thread_words_ = 0;
  std::atomic<size_t> used_words_;
};

}  // namespace teecost
