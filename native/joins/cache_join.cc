#include "joins/cache_join.h"

#include <algorithm>
#include <bit>

#include "joins/hash.h"
#include "joins/unroll.h"

namespace teecost {
namespace {

constexpr unsigned kMaxPartitionBits = 20;
constexpr size_t kBuildUnroll = 4;

// Heads and links, in whole cache lines.
size_t Words(size_t rows) { return (std::bit_ceil(rows) + rows + 15) / 16 * 16; }

uint32_t* Head(const CacheJoin::Chains& chains, uint32_t key) {
  return chains.heads + IdentityHash(key >> chains.skipped_bits, chains.mask);
}

template <size_t kFactor>
[[gnu::flatten, gnu::noinline]] void Link(const CacheJoin::Chains chains, Table build) {
  Unroll<kFactor>(
      build, [=](uint32_t key) { return Head(chains, key); },
      [=, i = size_t{0}](const Tuple*, uint32_t* head) mutable {
        chains.links[i] = std::exchange(*head, static_cast<uint32_t>(i + 1));
        ++i;
      });
}

}  // namespace

unsigned PartitionBits(Table build, size_t bytes, const JoinContext& context) {
  const size_t parts = std::max((build.size_bytes() + bytes - 1) / bytes, context.team.Size());
  return std::min(context.radix_bits.value_or(std::bit_width(parts - 1)), kMaxPartitionBits);
}

CacheJoin::CacheJoin(std::span<const PartitionPair> pairs, unsigned bits, Variant variant,
                     const JoinContext& context)
    : bits_(bits), variant_(variant), result_(context.result) {
  const size_t threads = context.team.Size();
  size_t rows = 0, extra_words = 0;
  for (const PartitionPair& pair : pairs) rows += pair.build.size();
  const size_t limit = Words(rows / threads);
  for (const PartitionPair& pair : pairs) {
    const size_t words = Words(pair.build.size());
    if (words > limit) {
      extra_words += words;
    } else {
      thread_words_ = std::max(thread_words_, words);
    }
  }
  used_words_ = threads * thread_words_;
  words_ = context.memory.Get<uint32_t>(used_words_ + extra_words);
}

CacheJoin::Chains CacheJoin::Build(Table build, size_t thread) {
  const size_t words = Words(build.size()), buckets = std::bit_ceil(build.size());
  uint32_t* const heads =
      words_.data() + (words > thread_words_
                           ? used_words_.fetch_add(words, std::memory_order_relaxed)
                           : thread * thread_words_);
  std::fill_n(heads, buckets, 0);
  const Chains chains{build.data(), heads, heads + buckets, static_cast<uint32_t>(buckets - 1),
                      bits_};
  (variant_ == Variant::kPlain ? Link<1> : Link<kBuildUnroll>)(chains, build);
  return chains;
}

// Flattened, since the count and the checksum stay in registers only if `emit` is a local.
[[gnu::flatten]] void CacheJoin::Probe(const Chains chains, Table probe, size_t thread) const {
  result_.With(thread, [=](auto&& emit) {
    for (const Tuple& row : probe) {
      const uint32_t key = row.key;
      for (size_t at = *Head(chains, key); at; at = chains.links[at - 1]) {
        const Tuple& other = chains.rows[at - 1];
        if (other.key == key) [[likely]] {
          emit(key, other.payload, row.payload);
        }
      }
    }
  });
}

}  // namespace teecost
