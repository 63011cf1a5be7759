// Highway compiles this file once for each instruction set.
#include "queries/select.h"

#include "common/isa.h"

#ifdef TEECOST_HIGHWAY

#include <algorithm>
#include <atomic>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "queries/select.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace teecost::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kWord = 64;
// With less than one survivor in this many bytes of a column, fetching single values beats
// streaming the column. At one a cache line, a third of the lines hold none.
constexpr size_t kSparseBytes = 64;
// Survivors between a prefetch and its use: about the misses that a core can have in flight.
constexpr size_t kPrefetchAhead = 32;

template <class D, class T>
HWY_INLINE auto Test(D d, const Between<T>& range, size_t row) {
  const auto values = hn::LoadU(d, range.column + row);
  const auto low = hn::Set(d, range.low), high = hn::Set(d, range.high);
  if constexpr (std::is_floating_point_v<T>) {
    return hn::And(hn::Le(low, values), hn::Le(values, high));
  } else {
    // Highway 1.0 has only the strict comparisons of integers.
    return hn::Not(hn::Or(hn::Lt(values, low), hn::Lt(high, values)));
  }
}

template <class D>
HWY_INLINE auto Test(D d, const OneOf& set, size_t row) {
  const auto values = hn::LoadU(d, set.column + row);
  auto found = hn::FirstN(d, 0);
  for (const uint8_t code : set.codes) found = hn::Or(found, hn::Eq(values, hn::Set(d, code)));
  return found;
}

template <class D>
HWY_INLINE auto Test(D d, const Earlier& pair, size_t row) {
  return hn::Lt(hn::LoadU(d, pair.first + row), hn::LoadU(d, pair.second + row));
}

// A bit for each of kWord rows.
template <class C>
HWY_INLINE uint64_t TestWord(const C& condition, size_t row) {
  const hn::CappedTag<typename C::Value, kWord> d;
  uint64_t word = 0;
#pragma GCC unroll 16
  for (size_t i = 0; i < kWord; i += hn::MaxLanes(d)) {
    uint64_t bits = 0;
    hn::StoreMaskBits(d, Test(d, condition, row + i), reinterpret_cast<uint8_t*>(&bits));
    word |= bits << i;
  }
  return word;
}

// Copies the rows whose bit is set, and may write up to a vector beyond them.
HWY_INLINE void CompressWord(const Tuple* rows, uint64_t word, Tuple* out) {
  const hn::CappedTag<uint64_t, 8> d;
  constexpr size_t kLanes = hn::MaxLanes(d);
#pragma GCC unroll 16
  for (size_t i = 0; i < kWord; i += kLanes) {
    const uint64_t bits = word >> i & ((1u << kLanes) - 1);
    const auto tuples = hn::LoadU(d, reinterpret_cast<const uint64_t*>(rows + i));
    // Not CompressBitsStore: AVX-512's compressing store is very slow on AMD's Zen 4.
    hn::StoreU(hn::CompressBits(tuples, reinterpret_cast<const uint8_t*>(&bits)), d,
               reinterpret_cast<uint64_t*>(out));
    out += hwy::PopCount(bits);
  }
}

// The rows of one block that have met the conditions so far: a bit each while they are many, and
// a list once they are few. Both stay in the level-1 cache.
class Survivors {
 public:
  Survivors(size_t first, size_t rows) : first_(first), rows_(rows), count_(rows) {
    std::fill_n(mask_, rows / kWord, ~uint64_t{0});
    mask_[rows / kWord] = (uint64_t{1} << rows % kWord) - 1;
  }

  size_t Count() const { return count_; }

  template <class C>
  void Narrow(const C condition) {
    ListIfFew(sizeof(typename C::Value));
    count_ = listed_ ? NarrowList(condition) : NarrowMask(condition);
  }

  // Writes exactly Count() tuples, since what follows them belongs to another thread.
  void Copy(const Tuple* keys, Tuple* out) {
    ListIfFew(sizeof(Tuple));
    listed_ ? CopyList(keys + first_, out) : CopyMask(keys + first_, out);
  }

 private:
  void ListIfFew(size_t width) {
    if (listed_ || count_ * kSparseBytes >= rows_ * width) return;
    uint16_t* next = list_;
    for (size_t at = 0; at < rows_; at += kWord) {
      for (uint64_t word = mask_[at / kWord]; word; word &= word - 1) {
        *next++ = static_cast<uint16_t>(at + hwy::Num0BitsBelowLS1Bit_Nonzero64(word));
      }
    }
    std::fill_n(next, kPrefetchAhead, uint16_t{0});
    listed_ = true;
  }

  template <class C>
  size_t NarrowMask(const C condition) {
    const size_t first = first_, rows = rows_, whole = rows / kWord;
    size_t kept = 0;
    for (size_t i = 0; i < whole; ++i) {
      if (mask_[i]) kept += hwy::PopCount(mask_[i] &= TestWord(condition, first + i * kWord));
    }
    for (size_t at = whole * kWord; at < rows; ++at) {
      mask_[whole] &= ~(uint64_t{!condition.Holds(first + at)} << at % kWord);
    }
    return kept + hwy::PopCount(mask_[whole]);
  }

  template <class C>
  size_t NarrowList(const C condition) {
    const size_t first = first_, count = count_;
    size_t kept = 0;
    for (size_t i = 0; i < kPrefetchAhead; ++i) condition.Prefetch(first + list_[i]);
    for (size_t i = 0; i < count; ++i) {
      condition.Prefetch(first + list_[i + kPrefetchAhead]);
      const uint16_t at = list_[kept] = list_[i];
      kept += condition.Holds(first + at);
    }
    return kept;
  }

  void CopyMask(const Tuple* keys, Tuple* out) const {
    constexpr size_t kOverrun = HWY_MAX_BYTES / sizeof(Tuple);
    const size_t rows = rows_, count = count_;
    for (size_t at = 0, done = 0; done < count; at += kWord) {
      uint64_t word = mask_[at / kWord];
      const size_t after = done + hwy::PopCount(word);
      if (word && after + kOverrun <= count && at + kWord <= rows) {
        CompressWord(keys + at, word, out + done);
        done = after;
        continue;
      }
      for (; word; word &= word - 1) {
        out[done++] = keys[at + hwy::Num0BitsBelowLS1Bit_Nonzero64(word)];
      }
    }
  }

  void CopyList(const Tuple* keys, Tuple* out) const {
    for (size_t i = 0; i < kPrefetchAhead; ++i) __builtin_prefetch(keys + list_[i]);
    for (size_t i = 0; i < count_; ++i) {
      __builtin_prefetch(keys + list_[i + kPrefetchAhead]);
      out[i] = keys[list_[i]];
    }
  }

  static_assert(kSelectionBlock % kWord == 0 && kSelectionBlock <= 1 << 16);
  const size_t first_, rows_;
  size_t count_;
  bool listed_ = false;
  uint64_t mask_[kSelectionBlock / kWord + 1];
  uint16_t list_[kSelectionBlock * sizeof(Tuple) / kSparseBytes + kPrefetchAhead];
};

void SelectBlock(std::span<const Tuple> keys, size_t first, std::span<const Condition> conditions,
                 std::atomic<size_t>& filled, Tuple* out) {
  Survivors survivors(first, std::min(kSelectionBlock, keys.size() - first));
  for (const Condition& condition : conditions) {
    std::visit([&](const auto& one) { survivors.Narrow(one); }, condition);
  }
  // The count is known before a key is read, so the keys go straight to their final place.
  const size_t place = filled.fetch_add(survivors.Count(), std::memory_order_relaxed);
  survivors.Copy(keys.data(), out + place);
}

}  // namespace
}  // namespace teecost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace teecost {

HWY_EXPORT(SelectBlock);

size_t Select(std::span<const Tuple> keys, std::span<const Condition> conditions, Team& team,
              Tuple* out) {
  alignas(64) std::atomic<size_t> filled{0};
  team.ForEach((keys.size() + kSelectionBlock - 1) / kSelectionBlock, [&](size_t, size_t block) {
    HWY_DYNAMIC_DISPATCH(SelectBlock)(keys, block * kSelectionBlock, conditions, filled, out);
  });
  return filled;
}

}  // namespace teecost
#endif  // HWY_ONCE

#else  // TEECOST_HIGHWAY

size_t teecost::Select(std::span<const Tuple>, std::span<const Condition>, Team&, Tuple*) {
  RequireHighway("a selection");
  return 0;
}

#endif  // TEECOST_HIGHWAY
