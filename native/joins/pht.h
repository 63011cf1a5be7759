// PHT: all threads build one hash table, and then probe it. Phases: build, probe.
#pragma once

#include "joins/join.h"

namespace teecost {

void PlainPht(Table build, Table probe, const JoinContext& context);
void UnrolledPht(Table build, Table probe, const JoinContext& context);

}  // namespace teecost
