// The paper's remedy for the store-bypass mitigation, for loops whose rows choose where they store.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "kernels/tuple.h"

namespace teecost {

// No instruction: it only keeps the compiler from moving a load or a store across it.
inline void KeepOrder() { asm volatile("" ::: "memory"); }

// Calls store(row, locate(row->key)) with a pointer to each row. It locates kFactor rows before it
// stores any, so that their loads do not wait for one another's stores. A factor of 1 is the plain
// loop.
template <size_t kFactor, class Locate, class Store>
[[gnu::always_inline]] inline void Unroll(std::span<const Tuple> rows, Locate locate, Store store) {
  const Tuple *row = rows.data(), *const end = row + rows.size();
  if constexpr (kFactor > 1) {
    for (const Tuple* const rest = end - rows.size() % kFactor; row != rest; row += kFactor) {
      [&]<size_t... kRow>(std::index_sequence<kRow...>) {
        const decltype(locate(0)) places[] = {locate(row[kRow].key)...};
        KeepOrder();
        (store(row + kRow, places[kRow]), ...);
      }(std::make_index_sequence<kFactor>());
    }
  }
  for (; row != end; ++row) store(row, locate(row->key));
}

}  // namespace teecost
