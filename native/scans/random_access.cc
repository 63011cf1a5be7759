#include "scans/random_access.h"

#include <algorithm>
#include <bit>

namespace teecost {
namespace {

// Knuth's generator for MMIX.
constexpr uint64_t kMultiplier = 6364136223846793005, kIncrement = 1442695040888963407;

// The generator's state after `steps`, from the steps that double: 1, 2, 4 and so on.
uint64_t StateAfter(uint64_t steps) {
  uint64_t state = 0;
  for (uint64_t times = kMultiplier, plus = kIncrement; steps; steps /= 2) {
    if (steps % 2) state = state * times + plus;
    plus = plus * times + plus;
    times *= times;
  }
  return state;
}

template <class Access>
void AtRandom(uint64_t words, uint64_t first, uint64_t accesses, Access access) {
  for (uint64_t done = first; done < first + accesses;) {
    const uint64_t end = std::min(first + accesses, (done / kRandomRound + 1) * kRandomRound);
    for (uint64_t state = StateAfter(done % kRandomRound); done < end;) {
      state = state * kMultiplier + kIncrement;
      // The upper half, because the lower bits have short periods.
      access((state >> 32) * words >> 32, ++done);
    }
  }
}

// A bijection on the numbers of `bits` bits, which needs no table as a shuffle would.
uint64_t Shuffled(uint64_t number, unsigned bits) {
  const uint64_t mask = (uint64_t{1} << bits) - 1;
  for (int round = 0; round < 3; ++round) {
    number = (number * kMultiplier + kIncrement) & mask;
    number ^= number >> (bits / 2 + 1);
  }
  return number;
}

}  // namespace

void FillForReads(std::span<uint64_t> words) {
  for (uint64_t i = 0; i < words.size(); ++i) words[i] = (2 * i + 1) * (2 * i + 1);
}

uint64_t ReadRandomly(std::span<const uint64_t> words, uint64_t accesses, uint64_t first) {
  // Volatile, so that each access is one instruction whatever the compiler would prefer.
  const volatile uint64_t* const array = words.data();
  uint64_t sum = 0;
  AtRandom(words.size(), first, accesses, [&](uint64_t at, uint64_t) { sum += array[at]; });
  return sum;
}

void WriteRandomly(std::span<uint64_t> words, uint64_t accesses) {
  volatile uint64_t* const array = words.data();
  AtRandom(words.size(), 0, accesses, [&](uint64_t at, uint64_t number) { array[at] = number; });
}

void MarkRandomly(std::span<uint64_t> words, uint64_t accesses, uint64_t first) {
  uint64_t* const array = words.data();
  AtRandom(words.size(), first, accesses,
           [&](uint64_t at, uint64_t) { __atomic_store_n(array + at, 1, __ATOMIC_RELAXED); });
}

uint64_t WeightedSum(std::span<const uint64_t> words) {
  uint64_t sum = 0;
  for (uint64_t i = 0; i < words.size(); ++i) sum += (2 * i + 1) * words[i];
  return sum;
}

const Link* MakeCycle(std::span<Link> lines) {
  const auto bits = static_cast<unsigned>(std::bit_width(lines.size() - 1));
  Link head{};
  Link* last = &head;
  for (uint64_t number = 0, rank = 0; rank < lines.size(); ++number) {
    const uint64_t at = Shuffled(number, bits);
    if (at >= lines.size()) continue;
    last->next = &lines[at];
    last = &lines[at];
    last->rank = rank++;
  }
  return last->next = head.next;
}

const Link* Chase(const Link* from, uint64_t accesses) {
  for (; accesses > 0; --accesses) from = from->next;
  return from;
}

}  // namespace teecost
