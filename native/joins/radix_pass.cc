#include "joins/radix_pass.h"

#include <algorithm>

#include "joins/unroll.h"

namespace teecost {
namespace {

constexpr size_t kHistogramUnroll = 9;
constexpr size_t kCopyUnroll = 6;
constexpr size_t kLineRows = 64 / sizeof(Tuple);

// An odd number of cache lines. Partitions of one size then start in different cache sets, where
// a multiple of a page would have them all evict each other from one.
size_t Padded(size_t rows) {
  return rows ? ((rows + kLineRows - 1) / kLineRows | 1) * kLineRows : 0;
}

[[gnu::noinline]] void PlainCopy(Table rows, Radix radix, Tuple** cursors) {
  for (const Tuple& row : rows) *cursors[radix.Bin(row.key)]++ = row;
}

// A key decides which cursor is stored to, and the cursor where the row is. So it has three steps,
// and within each no load waits for the address of a store.
template <size_t... kRow>
void CopyGroup(const Tuple* rows, Radix radix, Tuple** cursors, std::index_sequence<kRow...>) {
  const size_t bins[] = {radix.Bin(rows[kRow].key)...};
  KeepOrder();
  Tuple* const places[] = {cursors[bins[kRow]]++...};
  KeepOrder();
  ((*places[kRow] = rows[kRow]), ...);
}

[[gnu::flatten]] void UnrolledCopy(Table rows, Radix radix, Tuple** cursors) {
  const Table rest = rows.last(rows.size() % kCopyUnroll);
  for (const Tuple* row = rows.data(); row != rest.data(); row += kCopyUnroll) {
    CopyGroup(row, radix, cursors, std::make_index_sequence<kCopyUnroll>());
  }
  PlainCopy(rest, radix, cursors);
}

}  // namespace

RadixPass::RadixPass(unsigned bits, unsigned skipped, Variant variant, size_t pieces,
                     Memory& memory)
    : fanout_(size_t{1} << bits),
      radix_(1u << bits, skipped),
      histogram_(variant == Variant::kPlain ? PlainHistogram : UnrolledHistogram(kHistogramUnroll)),
      copy_(variant == Variant::kPlain ? PlainCopy : UnrolledCopy),
      bins_(memory.Get<Bins>(pieces)) {}

size_t RadixPass::Room(size_t rows, unsigned bits) {
  return rows + std::min(rows, size_t{1} << bits) * 2 * kLineRows;
}

void RadixPass::Count(Table table, size_t piece) {
  std::fill_n(bins_[piece].counts, fanout_, 0);
  histogram_(Share(table, piece, bins_.size()), radix_, bins_[piece].counts);
}

void RadixPass::Place(Tuple* output, bool padded) {
  for (size_t index = 0; index < fanout_; ++index) {
    size_t rows = 0;
    for (Bins& bins : bins_) {
      bins.cursors[index] = output + rows;
      rows += bins.counts[index];
    }
    output += padded ? Padded(rows) : rows;
  }
}

void RadixPass::Copy(Table table, size_t piece) {
  copy_(Share(table, piece, bins_.size()), radix_, bins_[piece].cursors);
}

Table RadixPass::Partition(size_t index) const {
  const Bins &first = bins_[0], &last = bins_[bins_.size() - 1];
  return {first.cursors[index] - first.counts[index], last.cursors[index]};
}

}  // namespace teecost
