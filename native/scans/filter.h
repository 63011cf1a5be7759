// One thread's loops over a column of bytes, for the instruction set that is chosen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace teecost {

using Column = std::span<const uint8_t>;

// Both are included. Nothing matches if `lower` is the larger.
struct Bounds {
  uint8_t lower, upper;
};

// The rows whose bits fill one cache line.
constexpr size_t kRowsPerLine = 512;

// Outputs have to start at a cache line. Nothing is written beyond their last word.
struct Filters {
  // Row i is bit i % 64 of word i / 64, and the last word is filled up with zeros.
  void (*to_bits)(Column, Bounds, uint64_t* words);
  // Writes `first` + i for each matching row i, in order, and gives their number.
  size_t (*to_ids)(Column, Bounds, uint64_t first, uint64_t* ids);
  // The sum of the column as little-endian 64-bit words: the least work that reads all of it.
  uint64_t (*sum)(Column);
};

// `streaming` is for data beyond the caches: it prefetches, and its stores bypass the caches,
// which spares them reading each line of output first. Throws a UsageError without Highway.
Filters ChooseFilters(bool streaming);

}  // namespace teecost
