// Loops that keep their speed with speculative store bypass disabled.
//
// A load then waits until the address of every earlier store is known. Where each row decides the
// address of its own store, the loop takes one row at a time. Here an address is computed several
// rows before its store, and waits in a register, so that no load ever finds it unknown.
#pragma once

#include <cstddef>

namespace teecost {

// finish(i, start(i)) for each i below `size`, in order, with `start` kDepth rows ahead.
template <size_t kDepth>
[[gnu::always_inline]] inline void Pipeline(size_t size, const auto& start, const auto& finish) {
  size_t i = 0;
  if (size >= kDepth) {
    decltype(start(0)) waiting[kDepth];
#pragma GCC unroll 16
    for (size_t k = 0; k < kDepth; ++k) waiting[k] = start(k);
    for (; i + 2 * kDepth <= size; i += kDepth) {
#pragma GCC unroll 16
      for (size_t k = 0; k < kDepth; ++k) {
        finish(i + k, waiting[k]);
        waiting[k] = start(i + k + kDepth);
      }
    }
#pragma GCC unroll 16
    for (size_t k = 0; k < kDepth; ++k) finish(i + k, waiting[k]);
    i += kDepth;
  }
  for (; i < size; ++i) finish(i, start(i));
}

}  // namespace teecost
