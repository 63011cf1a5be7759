// What a selection can ask of a row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

namespace teecost {

// Seconds since 1970.
using Date = int64_t;

// Both ends count.
template <class T>
struct Between {
  using Value = T;
  const T* column;
  T low, high;

  bool Holds(size_t row) const { return (low <= column[row]) & (column[row] <= high); }
  void Prefetch(size_t row) const { __builtin_prefetch(column + row); }
};

struct OneOf {
  using Value = uint8_t;
  const uint8_t* column;
  std::span<const uint8_t> codes;

  bool Holds(size_t row) const {
    bool found = false;
    for (const uint8_t code : codes) found |= column[row] == code;
    return found;
  }
  void Prefetch(size_t row) const { __builtin_prefetch(column + row); }
};

struct Earlier {
  using Value = Date;
  const Date *first, *second;

  bool Holds(size_t row) const { return first[row] < second[row]; }
  void Prefetch(size_t row) const {
    __builtin_prefetch(first + row);
    __builtin_prefetch(second + row);
  }
};

using Condition = std::variant<Between<uint8_t>, Between<float>, Between<Date>, OneOf, Earlier>;

}  // namespace teecost
