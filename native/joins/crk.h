// CrkJoin: partitions both tables in place, one bit at a time, then joins in the cache as RHO does.
// The variants differ only in that join. Phases: partition, join.
#pragma once

#include "joins/join.h"

namespace teecost {

void PlainCrk(Table build, Table probe, const JoinContext& context);
void UnrolledCrk(Table build, Table probe, const JoinContext& context);

}  // namespace teecost
