// Equi-joins of two tables of tuples. Any key may occur any number of times on either side.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "common/memory.h"
#include "common/phases.h"
#include "common/team.h"
#include "joins/result.h"
#include "kernels/tuple.h"

namespace teecost {

// Up to kMaxRows tuples. A join leaves them as they are.
using Table = std::span<const Tuple>;
inline constexpr size_t kMaxRows = (size_t{1} << 32) - 2;

// `plain` and `unrolled` follow the paper; `tuned` is as fast as we can make it.
enum class Variant { kPlain, kUnrolled, kTuned };
enum class Queue { kLockFree, kMutex };

struct JoinContext {
  Team& team;
  Memory& memory;
  Phases& phases;
  Result& result;
  // For RHO's `plain` and `unrolled`.
  Queue queue = Queue::kLockFree;
  // For the joins that partition, in place of what the sizes and the cache suggest.
  std::optional<unsigned> radix_bits = {};
};

using Join = void (*)(Table build, Table probe, const JoinContext& context);

}  // namespace teecost
