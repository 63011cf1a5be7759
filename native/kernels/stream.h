// A variant of the STREAM benchmark: its four kernels, start values and tolerance, in our own code.
#pragma once

#include <cstddef>
#include <span>

#include "common/team.h"

namespace teecost {

// An iteration multiplies the values by 15, and a double holds about 260 of those.
constexpr size_t kMaxStreamIterations = 250;

struct StreamArrays {
  // One after the other in `block`.
  explicit StreamArrays(std::span<double> block)
      : size(block.size() / 3), a(block.data()), b(a + size), c(b + size) {}

  size_t size;
  double *a, *b, *c;
};

void StreamFill(const StreamArrays& arrays, Range part);
void StreamCopy(const StreamArrays& arrays, Range part);   // c = a
void StreamScale(const StreamArrays& arrays, Range part);  // b = 3c
void StreamAdd(const StreamArrays& arrays, Range part);    // c = a + b
void StreamTriad(const StreamArrays& arrays, Range part);  // a = b + 3c

// How many values are not what `iterations` of the four kernels, at least one, make of the fill.
size_t StreamErrors(const StreamArrays& arrays, Range part, size_t iterations);

}  // namespace teecost
