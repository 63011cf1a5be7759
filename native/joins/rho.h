// RHO: two passes of radix partitioning, then a join of each pair of partitions in the cache.
// Phases: histogram_1, copy_1, histogram_2, copy_2, build, probe.
#pragma once

#include "joins/join.h"

namespace teecost {

void PlainRho(Table build, Table probe, const JoinContext& context);
void UnrolledRho(Table build, Table probe, const JoinContext& context);

}  // namespace teecost
