// MWAY, the multi-way sort-merge join. It needs Highway.
//
// Both tables are partitioned 128 ways. Each partition is sorted in runs that fit the cache, with
// a vectorised sort. All runs are then merged in one pass over memory, a cache-sized range of
// keys at a time, and each range is joined while it is still in the cache.
// Phases: partition, sort, merge (with the join).
#pragma once

#include "joins/join.h"

namespace teecost {

void Mway(Table build, Table probe, const JoinContext& context);

}  // namespace teecost
