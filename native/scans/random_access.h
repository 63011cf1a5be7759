// Accesses of 8 bytes at random places. experiments/kernels/random_access.py computes their answers
// too.
#pragma once

#include <cstdint>
#include <span>

namespace teecost {

// A position has 32 bits.
constexpr uint64_t kMaxRandomWords = uint64_t{1} << 32;

// The positions start over after so many, which lets another program check any number of
// accesses. Their cache lines make 1 GiB, so no cache still holds one when its turn comes again.
constexpr uint64_t kRandomRound = 1 << 24;

// Word i becomes (2i + 1)^2. None is zero, so each read changes the sum.
void FillForReads(std::span<uint64_t> words);

// Positions come from a linear congruential generator, so no access waits for another. It skips
// the `first` of them, so that threads can share one sequence.
uint64_t ReadRandomly(std::span<const uint64_t> words, uint64_t accesses, uint64_t first = 0);

// Each access stores its own number, from 1. It loads nothing, so only the last write to each
// word leaves a trace.
void WriteRandomly(std::span<uint64_t> words, uint64_t accesses);

// For several threads. Each access stores a 1, so their order does not change the result.
void MarkRandomly(std::span<uint64_t> words, uint64_t accesses, uint64_t first);

// The sum of (2i + 1) times word i.
uint64_t WeightedSum(std::span<const uint64_t> words);

struct alignas(64) Link {
  const Link* next;
  // Its place in the cycle, by which the end of a chase tells how far it went.
  uint64_t rank;
};

// Joins all of up to 2^32 lines into one cycle in no order, and gives the one of rank 0.
const Link* MakeCycle(std::span<Link> lines);

// Each access needs the result of the one before, so its time is the latency.
const Link* Chase(const Link* from, uint64_t accesses);

}  // namespace teecost
