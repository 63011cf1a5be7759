#include "joins/tables.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace teecost {
namespace {

// A random order of [0, size) that threads can compute in parts: a bijection on the next power of
// two, repeated for as long as it lands beyond `size`.
class Shuffle {
 public:
  Shuffle(size_t size, uint32_t seed)
      : size_(static_cast<uint32_t>(size)),
        mask_(static_cast<uint32_t>(std::bit_ceil(size) - 1)),
        shift_(static_cast<uint32_t>(std::popcount(mask_)) / 2 + 1),
        seed_(Scramble(seed)) {}

  // Calls take(position, number) for each position. It works in batches, to keep the test of
  // each landing from being a branch.
  template <class Take>
  void Visit(Range positions, const Take& take) const {
    constexpr size_t kBatch = 256;
    uint32_t numbers[kBatch];
    uint8_t beyond[kBatch + 1];
    for (size_t start = positions.begin; start < positions.end; start += kBatch) {
      const size_t count = std::min(kBatch, positions.end - start);
      for (size_t i = 0; i < count; ++i) {
        numbers[i] = static_cast<uint32_t>(start + i);
        beyond[i] = static_cast<uint8_t>(i);
      }
      for (size_t left = count, kept = 0; left > 0; left = std::exchange(kept, 0)) {
        for (size_t i = 0; i < left; ++i) {
          const uint8_t at = beyond[kept] = beyond[i];
          kept += (numbers[at] = Step(numbers[at])) >= size_;
        }
      }
      for (size_t i = 0; i < count; ++i) take(start + i, numbers[i]);
    }
  }

 private:
  uint32_t Step(uint32_t x) const {
    for (const uint32_t odd : {0x85ebca6bu, 0xc2b2ae35u, 0x27d4eb2fu}) {
      x = (x + seed_) * odd & mask_;
      x ^= x >> shift_;
    }
    return x;
  }

  uint32_t size_, mask_, shift_, seed_;
};

// Turns uniform 32-bit numbers into ranks below `count`. The sum of 1 / k up to r is close to
// ln(r + 1/2) + γ, which can be inverted. Only the first rank is off, by 2 % of its share.
class Zipf {
 public:
  explicit Zipf(size_t count)
      : last_(static_cast<double>(count - 1)),
        step_((std::log(last_ + 1.5) + std::numbers::egamma) / 0x1p32) {}

  uint32_t operator()(uint32_t uniform) const {
    const double rank = std::exp(uniform * step_ - std::numbers::egamma) - 0.5;
    return static_cast<uint32_t>(std::min(rank, last_));
  }

 private:
  double last_, step_;
};

}  // namespace

Tables MakeTables(size_t build_rows, size_t probe_rows, KeyPattern keys, uint32_t seed, Team& team,
                  Memory& memory) {
  Tables tables{memory.Get<Tuple>(build_rows), memory.Get<Tuple>(probe_rows)};
  const auto key = [keys](uint32_t i) {
    return keys.sparse ? Scramble(i + 1) : (i + 1) * keys.stride;
  };
  const size_t period = std::max<size_t>(build_rows, 1);
  const Zipf zipf(period);
  team.Run([&](size_t thread) {
    Shuffle(build_rows, seed)
        .Visit(Share(build_rows, thread, team.Size()),
               [&](size_t at, uint32_t i) { tables.build[at] = {key(i), Scramble(i)}; });
    const Range own = Share(probe_rows, thread, team.Size());
    for (size_t first = own.begin / period * period; first < own.end; first += period) {
      const size_t size = std::min(period, probe_rows - first);
      const Range part{std::max(own.begin, first) - first, std::min(own.end - first, size)};
      const Shuffle shuffle(size, seed + 1 + static_cast<uint32_t>(first / period));
      shuffle.Visit(part, [&](size_t at, uint32_t i) {
        const auto number = static_cast<uint32_t>(first + i);
        tables.probe[first + at] = {key(keys.zipf ? zipf(Scramble(number)) : i), number};
      });
    }
  });
  return tables;
}

}  // namespace teecost
