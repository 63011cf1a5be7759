// Highway compiles this file once for each instruction set.
#include "kernels/histogram.h"

#include <stdexcept>

#ifdef TEECOST_HIGHWAY

#include <array>
#include <utility>

// The bins leave their registers by lane number, which needs vectors of a fixed size.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SCALAR)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/histogram_simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace teecost::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kGroup = 8;
using Keys = hn::CappedTag<uint32_t, kGroup>;
constexpr size_t kLanes = hn::MaxLanes(Keys());

// Takes the bins straight from the register. Reading them back from memory would put a load
// behind each store again, which is the very thing that the mitigation makes slow.
template <class D>
HWY_INLINE void Increment(D, hn::Vec<D> bins, uint32_t* counts) {
  if constexpr (hn::MaxLanes(D()) > 4) {
    const hn::Half<D> half;
    Increment(half, hn::LowerHalf(half, bins), counts);
    Increment(half, hn::UpperHalf(half, bins), counts);
  } else {
    // Two bins a move: leaving the vector unit costs more than splitting a word.
    const auto pairs = hn::BitCast(hn::Repartition<uint64_t, D>(), bins);
    const uint64_t low = hn::GetLane(pairs);
    const uint64_t high = hn::ExtractLane(pairs, 1);
    ++counts[static_cast<uint32_t>(low)];
    ++counts[low >> 32];
    ++counts[static_cast<uint32_t>(high)];
    ++counts[high >> 32];
  }
}

// Loads on the way down and stores on the way up, so all loads come first.
template <size_t kVectors>
HWY_INLINE void Count(const Tuple* rows, Radix radix, uint32_t* counts) {
  if constexpr (kVectors > 0) {
    const Keys d;
    const auto* words = reinterpret_cast<const uint32_t*>(rows);
    // The order of the keys does not matter, so the second vector's take the first's payload lanes.
    const auto keys = hn::OddEven(hn::DupEven(hn::LoadU(d, words + kLanes)), hn::LoadU(d, words));
    const auto bins =
        hn::ShiftRightSame(hn::And(keys, hn::Set(d, radix.mask)), static_cast<int>(radix.shift));
    Count<kVectors - 1>(rows + kLanes, radix, counts);
    Increment(d, bins, counts);
  }
}

template <size_t kFactor>
void Vectorised(std::span<const Tuple> rows, Radix radix, uint32_t* counts) {
  constexpr size_t kStep = kFactor * kGroup;
  const size_t rest = rows.size() % kStep;
  const Tuple* const end = rows.data() + (rows.size() - rest);
  for (const Tuple* row = rows.data(); row != end; row += kStep) {
    Count<kStep / kLanes>(row, radix, counts);
  }
  PlainHistogram(rows.last(rest), radix, counts);
}

template <size_t... kIndex>
Histogram Pick(size_t factor, std::index_sequence<kIndex...>) {
  return std::array<Histogram, sizeof...(kIndex)>{Vectorised<kIndex + 1>...}.at(factor - 1);
}

Histogram ForFactor(size_t factor) {
  return Pick(factor, std::make_index_sequence<kMaxSimdUnroll>());
}

}  // namespace teecost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace teecost {

HWY_EXPORT(ForFactor);

std::vector<std::string> SimdTargets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

Histogram SimdHistogram(size_t factor, const std::string& isa) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (isa != hwy::TargetName(target)) continue;
    hwy::GetChosenTarget().Update(target);
    return HWY_DYNAMIC_DISPATCH(ForFactor)(factor);
  }
  throw std::invalid_argument("no instruction set " + isa);
}

}  // namespace teecost
#endif  // HWY_ONCE

#else  // TEECOST_HIGHWAY

namespace teecost {

std::vector<std::string> SimdTargets() { return {}; }

Histogram SimdHistogram(size_t, const std::string& isa) {
  throw std::invalid_argument("no instruction set " + isa);
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
