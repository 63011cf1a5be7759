// The rows that the kernels work on.
#pragma once

#include <cstdint>

namespace teecost {

struct Tuple {
  uint32_t key;
  uint32_t payload;
};

// MurmurHash3's finaliser. It is a bijection, so distinct numbers give distinct keys in no
// order, and another program can compute any key without generating those before it.
constexpr uint32_t Scramble(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

}  // namespace teecost
