// Highway compiles this file once for each instruction set.
#include "scans/filter.h"

#include "common/isa.h"

#ifdef TEECOST_HIGHWAY

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scans/filter.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace teecost::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Bytes ahead of the loads. Hardware prefetchers stop at the end of each page, and this bridges it.
constexpr size_t kPrefetchDistance = 2048;
// Row ids are made from so many words of bits at a time. All their loads come before the stores,
// whose addresses depend on the data: with store bypass disabled, a load would wait for those.
constexpr size_t kBlockWords = 16;
// Above so many matches a word, looking up each 8 bits is less work than finding each match.
constexpr size_t kDenseMatches = 10;
// Row ids gather in the level-1 cache until there are so many, and leave it as whole lines.
constexpr size_t kStagedIds = 256;

constexpr size_t kLine = 64, kLineWords = 8;
using Bytes = hn::CappedTag<int8_t, kLine>;
using Words = hn::CappedTag<uint64_t, kLineWords>;
constexpr size_t kBytes = hn::MaxLanes(Bytes()), kWords = hn::MaxLanes(Words());

template <bool kStreaming>
HWY_INLINE void Prefetch(const uint8_t* rows) {
  // As a number, because the address may lie beyond the column.
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(rows) + kPrefetchDistance;
  if constexpr (kStreaming) hwy::Prefetch(reinterpret_cast<const uint8_t*>(ahead));
}

// Adding `shift` moves the lower bound to -128, so that one signed comparison tests both bounds.
struct Test {
  explicit Test(Bounds bounds)
      : shift(static_cast<int8_t>(128 - bounds.lower)),
        top(static_cast<int8_t>(bounds.lower > bounds.upper ? 127
                                                            : bounds.upper - bounds.lower - 128)),
        flip(bounds.lower > bounds.upper ? 0 : ~uint64_t{0}) {}
  int8_t shift, top;
  uint64_t flip;
};

// The bits of 64 rows.
HWY_INLINE uint64_t Match(const uint8_t* rows, Test test) {
  const Bytes d;
  uint64_t outside = 0;
#pragma GCC unroll 4
  for (size_t at = 0; at < kLine; at += kBytes) {
    const auto values = hn::LoadU(d, reinterpret_cast<const int8_t*>(rows + at));
    const auto above = hn::Gt(hn::Add(values, hn::Set(d, test.shift)), hn::Set(d, test.top));
    uint64_t bits = 0;
    hn::StoreMaskBits(d, above, reinterpret_cast<uint8_t*>(&bits));
    outside |= bits << at;
  }
  return outside ^ test.flip;
}

// The bits of what whole steps leave over.
HWY_NOINLINE void MatchRest(Column rest, Test test, uint64_t* words) {
  for (size_t at = 0; at < rest.size(); at += kLine) {
    const size_t count = std::min(kLine, rest.size() - at);
    uint8_t rows[kLine] = {};
    std::memcpy(rows, &rest[at], count);
    *words++ = Match(rows, test) & (~uint64_t{0} >> (kLine - count));
  }
}

HWY_INLINE void StreamWord(uint64_t word, uint64_t* to) {
#if HWY_ARCH_X86_64 && HWY_TARGET != HWY_EMU128
  // Highway streams only vectors, and these words are in scalar registers.
  _mm_stream_si64(reinterpret_cast<long long*>(to), static_cast<long long>(word));
#else
  *to = word;
#endif
}

template <bool kStreaming>
void ToBits(Column column, Bounds bounds, uint64_t* words) {
  const Test test(bounds);
  const Column rest = column.last(column.size() % kRowsPerLine);
  for (const uint8_t* rows = column.data(); rows != rest.data(); rows += kRowsPerLine) {
    // A line's stores follow each other at once, or it might go to memory half filled.
    uint64_t line[kLineWords];
#pragma GCC unroll 8
    for (size_t i = 0; i < kLineWords; ++i) {
      Prefetch<kStreaming>(rows + i * kLine);
      line[i] = Match(rows + i * kLine, test);
      if (!kStreaming) *words++ = line[i];
    }
    if constexpr (kStreaming) {
#pragma GCC unroll 8
      for (const uint64_t word : line) StreamWord(word, words++);
    }
  }
  MatchRest(rest, test, words);
  if (kStreaming) hwy::FlushStream();
}

HWY_INLINE size_t Count(uint64_t bits) { return static_cast<size_t>(std::popcount(bits)); }

// Writes at least `slots` ids, of which only the matches count, so that the loop's end is
// predictable for all but the rare word that has more.
HWY_INLINE uint64_t* ExpandSparse(uint64_t word, uint64_t first, size_t slots, uint64_t* ids) {
  const size_t count = Count(word);
  // Or the compiler gathers four ids in a vector, which takes more steps than four stores.
  volatile uint64_t* const to = ids;
  for (size_t at = 0; at < std::max(slots, count); at += 4) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i, word &= word - 1) {
      // Never zero, for which the compiler would add a branch.
      to[at + i] = first + static_cast<uint64_t>(std::countr_zero(word | uint64_t{1} << 63));
    }
  }
  return ids + count;
}

// For each byte, the positions of its ones.
alignas(kLine) constexpr auto kOnes = [] {
  std::array<uint32_t, 256 * 8> ones{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    for (uint32_t bit = 0, at = byte * 8; bit < 8; ++bit) {
      if (byte >> bit & 1) ones[at++] = bit;
    }
  }
  return ones;
}();

HWY_INLINE uint64_t* ExpandDense(uint64_t word, uint64_t first, uint64_t* ids) {
  const Words d;
  const hn::Rebind<uint32_t, Words> narrow;
  auto base = hn::Set(d, first);
#pragma GCC unroll 8
  for (size_t byte = 0; byte < 8; ++byte, word >>= 8) {
    const uint32_t* const ones = &kOnes[(word & 255) * 8];
    for (size_t at = 0; at < 8; at += kWords) {
      hn::StoreU(hn::Add(base, hn::PromoteTo(d, hn::Load(narrow, ones + at))), d, ids + at);
    }
    ids += Count(word & 255);
    base = hn::Add(base, hn::Set(d, 8));
  }
  return ids;
}

// May write up to 64 words beyond the end that it gives.
HWY_NOINLINE uint64_t* Expand(const uint64_t* words, uint64_t first, uint64_t* ids) {
  size_t matches = 0;
  for (size_t i = 0; i < kBlockWords; ++i) matches += Count(words[i]);
  if (matches > kDenseMatches * kBlockWords) {
    for (size_t i = 0; i < kBlockWords; ++i) ids = ExpandDense(words[i], first + i * 64, ids);
  } else {
    // Half as many again as the mean, and two.
    const size_t slots = matches * 3 / (2 * kBlockWords) + 2;
    for (size_t i = 0; i < kBlockWords; ++i)
      ids = ExpandSparse(words[i], first + i * 64, slots, ids);
  }
  return ids;
}

template <bool kStreaming>
size_t ToIds(Column column, Bounds bounds, uint64_t first, uint64_t* const ids) {
  constexpr size_t kBlock = kBlockWords * 64;
  const Words d;
  const Test test(bounds);
  alignas(kLine) uint64_t staged[kStagedIds + kBlock + 64];
  uint64_t* end = staged;
  uint64_t* to = ids;
  const Column rest = column.last(column.size() % kBlock);
  for (const uint8_t* rows = column.data(); rows != rest.data(); rows += kBlock, first += kBlock) {
    uint64_t words[kBlockWords];
    for (size_t i = 0; i < kBlockWords; ++i) {
      Prefetch<kStreaming>(rows + i * kLine);
      words[i] = Match(rows + i * kLine, test);
    }
    end = Expand(words, first, end);
    if (end < staged + kStagedIds) continue;
    const uint64_t* from = staged;
    for (; from + kLineWords <= end; from += kLineWords, to += kLineWords) {
      for (size_t at = 0; at < kLineWords; at += kWords) {
        const auto part = hn::Load(d, from + at);
        kStreaming ? hn::Stream(part, d, to + at) : hn::Store(part, d, to + at);
      }
    }
    std::memcpy(staged, from, kLine);
    end -= from - staged;
  }
  uint64_t words[kBlockWords] = {};
  MatchRest(rest, test, words);
  to = std::copy(staged, Expand(words, first, end), to);
  if (kStreaming) hwy::FlushStream();
  return static_cast<size_t>(to - ids);
}

template <bool kStreaming>
uint64_t Sum(Column column) {
  const Words d;
  const auto line = [&](const uint8_t* rows) HWY_ATTR {
    Prefetch<kStreaming>(rows);
    auto sum = hn::Zero(d);
    for (size_t at = 0; at < kLineWords; at += kWords) {
      sum = hn::Add(sum, hn::LoadU(d, reinterpret_cast<const uint64_t*>(rows) + at));
    }
    return sum;
  };
  // Four sums, so that no load waits for an addition.
  auto a = hn::Zero(d), b = a, c = a, e = a;
  const Column rest = column.last(column.size() % (4 * kLine));
  for (const uint8_t* rows = column.data(); rows != rest.data(); rows += 4 * kLine) {
    a = hn::Add(a, line(rows));
    b = hn::Add(b, line(rows + kLine));
    c = hn::Add(c, line(rows + 2 * kLine));
    e = hn::Add(e, line(rows + 3 * kLine));
  }
  uint64_t sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(a, b), hn::Add(c, e))));
  for (size_t i = 0; i < rest.size(); ++i) sum += uint64_t{rest[i]} << (i % 8 * 8);
  return sum;
}

Filters Choose(bool streaming) {
  if (streaming) return {ToBits<true>, ToIds<true>, Sum<true>};
  return {ToBits<false>, ToIds<false>, Sum<false>};
}

}  // namespace teecost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace teecost {

HWY_EXPORT(Choose);

Filters ChooseFilters(bool streaming) { return HWY_DYNAMIC_DISPATCH(Choose)(streaming); }

}  // namespace teecost
#endif  // HWY_ONCE

#else  // TEECOST_HIGHWAY

namespace teecost {

Filters ChooseFilters(bool) {
  RequireHighway("a scan");
  return {};
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
