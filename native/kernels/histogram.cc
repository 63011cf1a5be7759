#include "kernels/histogram.h"

#include <array>
#include <utility>

namespace teecost {
namespace {

template <size_t... kRow>
void Unrolled(std::span<const Tuple> rows, Radix radix, uint32_t* counts) {
  constexpr size_t kFactor = sizeof...(kRow);
  const size_t rest = rows.size() % kFactor;
  const Tuple* const end = rows.data() + (rows.size() - rest);
  for (const Tuple* row = rows.data(); row != end; row += kFactor) {
    // `counts` may alias the keys, so the compiler cannot move a load behind an increment.
    const size_t bins[] = {radix.Bin(row[kRow].key)...};
    (++counts[bins[kRow]], ...);
  }
  PlainHistogram(rows.last(rest), radix, counts);
}

template <size_t... kRow>
constexpr Histogram UnrolledBy(std::index_sequence<kRow...>) {
  return Unrolled<kRow...>;
}

template <size_t... kIndex>
constexpr auto AllFactors(std::index_sequence<kIndex...>) {
  return std::array{UnrolledBy(std::make_index_sequence<kIndex + 1>())...};
}

}  // namespace

[[gnu::noinline]] void PlainHistogram(std::span<const Tuple> rows, Radix radix, uint32_t* counts) {
  for (const Tuple& row : rows) ++counts[radix.Bin(row.key)];
}

Histogram UnrolledHistogram(size_t factor) {
  return AllFactors(std::make_index_sequence<kMaxUnroll>()).at(factor - 1);
}

}  // namespace teecost
