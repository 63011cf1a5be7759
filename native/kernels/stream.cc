#include "kernels/stream.h"

namespace teecost {
namespace {

constexpr double kFirstA = 2, kScalar = 3, kTolerance = 1e-13;

size_t Errors(const double* values, Range part, double expected) {
  const double low = expected * (1 - kTolerance), high = expected * (1 + kTolerance);
  size_t errors = 0;
  // In this form a NaN is an error too.
  for (size_t i = part.begin; i < part.end; ++i) errors += !(values[i] >= low && values[i] <= high);
  return errors;
}

}  // namespace

void StreamFill(const StreamArrays& arrays, Range part) {
  for (size_t i = part.begin; i < part.end; ++i) {
    arrays.a[i] = kFirstA;
    arrays.b[i] = 2;
    arrays.c[i] = 0;
  }
}

void StreamCopy(const StreamArrays& arrays, Range part) {
  for (size_t i = part.begin; i < part.end; ++i) arrays.c[i] = arrays.a[i];
}

void StreamScale(const StreamArrays& arrays, Range part) {
  for (size_t i = part.begin; i < part.end; ++i) arrays.b[i] = kScalar * arrays.c[i];
}

void StreamAdd(const StreamArrays& arrays, Range part) {
  for (size_t i = part.begin; i < part.end; ++i) arrays.c[i] = arrays.a[i] + arrays.b[i];
}

void StreamTriad(const StreamArrays& arrays, Range part) {
  for (size_t i = part.begin; i < part.end; ++i) arrays.a[i] = arrays.b[i] + kScalar * arrays.c[i];
}

size_t StreamErrors(const StreamArrays& arrays, Range part, size_t iterations) {
  // An iteration that starts from a leaves 15a, 3a and 4a.
  double a = kFirstA;
  for (size_t i = 1; i < iterations; ++i) a *= 15;
  return Errors(arrays.a, part, 15 * a) + Errors(arrays.b, part, 3 * a) +
         Errors(arrays.c, part, 4 * a);
}

}  // namespace teecost
