// The histogram that precedes radix partitioning.
//
// Each key decides where the next store goes. With speculative store bypass disabled, no load
// starts before the addresses of all earlier stores are known, so the plain loop handles one key
// at a time. The other variants compute several bins before they store to any.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/tuple.h"

namespace teecost {

// The key bits that choose a bin.
struct Radix {
  uint32_t mask;
  uint32_t shift;

  Radix(uint32_t bins, uint32_t skipped_bits)
      : mask((bins - 1) << skipped_bits), shift(skipped_bits) {}
  size_t Bin(uint32_t key) const { return (key & mask) >> shift; }
};

// Adds the rows to `counts`, which has an element for each bin.
using Histogram = void (*)(std::span<const Tuple> rows, Radix radix, uint32_t* counts);

void PlainHistogram(std::span<const Tuple> rows, Radix radix, uint32_t* counts);

// Computes `factor` bins at a time. Both limits lie past the point where x86 runs out of
// registers, so that a sweep shows the optimum.
inline constexpr size_t kMaxUnroll = 16;
Histogram UnrolledHistogram(size_t factor);

// Computes `factor` groups of 8 bins at a time in vector registers, with the instruction set
// `isa`, which is one of SimdTargets().
inline constexpr size_t kMaxSimdUnroll = 8;
Histogram SimdHistogram(size_t factor, const std::string& isa);

// The instruction sets that this build and this CPU share, best first. Empty without Highway.
std::vector<std::string> SimdTargets();

}  // namespace teecost
