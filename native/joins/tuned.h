// Our fastest joins. They need Highway, and assume nothing about the keys. With the input, and
// unless the radix bits are forced, they take under 2.5 times its memory and some MiB a thread.
#pragma once

#include "joins/join.h"

namespace teecost {

// One table that all threads build without latches, and probe with prefetching.
// Phases: clear, build, probe.
void TunedPht(Table build, Table probe, const JoinContext& context);

// One partitioning pass, and a table in the second-level cache for each partition. A build side
// so small that its whole table stays in the caches is not partitioned. Where it finds the keys
// dense, it addresses an array by them, and hashes only the partitions that have duplicates.
// Phases: partition (if any), join.
void TunedRho(Table build, Table probe, const JoinContext& context);

}  // namespace teecost
