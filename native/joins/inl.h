// INL: looks each row of one table up in a B+-tree over the other. Phase: probe.
#pragma once

#include "joins/join.h"

namespace teecost {

// Like the paper's code, it indexes the large table, `probe`, and looks up the rows of `build`.
// The index counts as existing already, so making it is not timed.
void Inl(Table build, Table probe, const JoinContext& context);

}  // namespace teecost
