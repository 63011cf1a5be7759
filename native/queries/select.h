// The selection operator: vectorised, multi-threaded, and the same in every variant.
#pragma once

#include <span>

#include "common/team.h"
#include "kernels/tuple.h"
#include "queries/conditions.h"

namespace teecost {

// The rows that a thread takes at a time. More give the hardware prefetcher longer runs. Fewer
// keep a block of dates in the level-2 cache for a second condition on them.
inline constexpr size_t kSelectionBlock = 1 << 14;

// Writes the `keys` of the rows that meet all conditions to `out`, in no order, and counts them.
// It writes nothing else. A column is read only where rows have met the conditions before it, so
// narrow and selective ones should come first.
size_t Select(std::span<const Tuple> keys, std::span<const Condition> conditions, Team& team,
              Tuple* out);

}  // namespace teecost
