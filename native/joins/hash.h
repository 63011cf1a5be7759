// The hash function of the paper's joins.
#pragma once

#include <cstddef>
#include <cstdint>

namespace teecost {

// One of mask + 1 buckets, a power of two. As in the paper the key's low bits choose it, so dense
// keys fill the buckets evenly. The other bits rotate that choice, or else keys that differ only in
// those would share one chain, and the join would take quadratic time. The factor, from the golden
// ratio, is small enough to need no register.
constexpr size_t IdentityHash(uint32_t key, uint32_t mask) {
  return (key + static_cast<uint32_t>((key | mask) * uint64_t{0x61c88647} >> 32)) & mask;
}

}  // namespace teecost
