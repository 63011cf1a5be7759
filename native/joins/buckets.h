// The hash table of the tuned joins: a lookup reads one cache line, and compares all of its keys
// at once. The few rows that find their bucket full are chained behind it.
#pragma once

#include <atomic>
#include <bit>

#include "joins/blocks.h"

namespace teecost {

struct alignas(64) Bucket {
  static constexpr uint32_t kSlots = 7;
  // The low bits count rows, with room for every thread to overshoot a full bucket once. The
  // bits from kFirstMark up are a filter of the chained keys.
  static constexpr uint32_t kFirstMark = 1 << 12;
  static uint32_t Mark(uint32_t key) { return kFirstMark << (key * 0x85ebca6bu >> 28); }

  uint32_t keys[kSlots], state;
  // `chain` is a row's number plus one, or 0.
  uint32_t payloads[kSlots], chain;
};

// A view, to be copied into the loop that uses it.
struct Buckets {
  Bucket* buckets;
  uint64_t count;
  // An odd number, shifted past any high bits that chose the partition. At first it is kHashFactor.
  uint32_t factor;
  // The chained rows, and the link from each to the next.
  const Tuple* rows;
  uint32_t* links;

  Bucket& For(uint32_t key) const { return buckets[(key * factor) * count >> 32]; }

  // An empty slot holds a key that is never looked up in its bucket. That is 0, but in the first
  // bucket, where 0 belongs. So there have to be at least two.
  void Clear(Range range) const {
    std::fill(buckets + range.begin, buckets + range.end, Bucket{});
    if (range.begin == 0 && range.end > 0) {
      std::ranges::fill(buckets[0].keys, 1u << (31 - std::countr_zero(factor)));
    }
  }

  // Whether an inserted key found its bucket full of different keys. Unlike the chains that
  // duplicates make, another factor would cure that.
  bool IsCrowdedOut(uint32_t key) const {
    const Bucket& bucket = For(key);
    if (bucket.chain == 0) return false;
    for (uint32_t slot = 0; slot < Bucket::kSlots; ++slot) {
      const uint32_t held = bucket.keys[slot];
      if (held == key || std::count(bucket.keys, bucket.keys + slot, held)) return false;
    }
    return true;
  }

  // Multiplying spreads most evenly spaced keys better than chance does, but each factor crowds
  // the keys of about one spacing in 20. The table has to be built anew after this.
  void ChangeFactor() { factor *= 0xc2b2ae35u; }
};

// Adds the matches of `probe` to `output`.
using Probe = void (*)(const Buckets& table, Table probe, Output& output);
using ProbeRuns = void (*)(const Buckets& table, const Blocks& probe, Blocks::Part part,
                           Output& output);

// Inserts rows on one thread. It leaves those that find their bucket full in `spilled`, and
// counts them.
using Fill = size_t (*)(const Buckets& table, Table rows, Tuple* spilled);
Fill NearFill();

// For a table anywhere in memory, and for one in the cache. Both use the chosen instruction set.
Probe FarProbe(bool stores);
ProbeRuns NearProbe(bool stores);

// Rows by which a loop over a far table prefetches ahead: about the misses that a core can have
// in flight.
inline constexpr size_t kRowsAhead = 32;

}  // namespace teecost
