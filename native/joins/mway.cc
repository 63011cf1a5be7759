#include "joins/mway.h"

#ifdef TEECOST_HIGHWAY

#include <hwy/contrib/sort/vqsort.h>

#include "joins/blocks.h"

namespace teecost {
namespace {

constexpr unsigned kBits = 7;

// A row as one number with the key on top, which is what the vector units can sort.
using Packed = int64_t;
using Run = std::span<const Packed>;
Packed Pack(Tuple row) { return static_cast<Packed>(uint64_t{row.key} << 32 | row.payload); }
uint32_t Key(Packed row) { return static_cast<uint32_t>(row >> 32); }
uint32_t Payload(Packed row) { return static_cast<uint32_t>(row); }

// Without branches, and from both ends at once, so that two chains of loads overlap.
void Merge(Run left, Run right, Packed* out) {
  const Packed *a = left.data(), *a_end = a + left.size();
  const Packed *b = right.data(), *b_end = b + right.size();
  Packed* out_end = out + left.size() + right.size();
  // Neither end can run out of a run in this many steps.
  while (ptrdiff_t steps = std::min(a_end - a, b_end - b) & ~ptrdiff_t{7}) {
    for (; steps > 0; --steps) {
      const Packed a_first = *a, b_first = *b, a_last = a_end[-1], b_last = b_end[-1];
      const ptrdiff_t low = b_first < a_first, high = b_last < a_last;
      *out++ = std::min(a_first, b_first);
      *--out_end = std::max(a_last, b_last);
      a += 1 - low, b += low;
      a_end -= high, b_end -= 1 - high;
    }
  }
  std::merge(a, a_end, b, b_end, out);
}

// The sorted runs of one partition of one table, from which ranges of keys are taken in order.
class Merger {
 public:
  // A range that heavy skew has made too long for `scratch` gets room from `memory`.
  Merger(Run rows, size_t run_rows, std::span<Packed> scratch, Memory& memory)
      : scratch_(scratch), memory_(memory) {
    for (size_t at = 0; at < rows.size(); at += run_rows) {
      runs_.push_back(rows.subspan(at, std::min(run_rows, rows.size() - at)));
    }
  }

  bool Done() const { return std::ranges::all_of(runs_, &Run::empty); }
  size_t Runs() const { return runs_.size(); }

  // The last row of a key up to which no run has much more than `stride` rows.
  Packed Limit(size_t stride) const {
    Packed limit = INT64_MAX;
    for (const Run run : runs_) {
      if (run.size() > stride) limit = std::min(limit, run[stride] | Packed{UINT32_MAX});
    }
    return limit;
  }

  Run TakeUpTo(Packed limit) {
    size_t rows = 0;
    parts_.clear();
    for (Run& run : runs_) {
      parts_.emplace_back(run.begin(), std::ranges::upper_bound(run, limit));
      rows += parts_.back().size();
      run = run.subspan(parts_.back().size());
    }
    if (parts_.size() > 1 && scratch_.size() < 2 * rows) {
      larger_ = memory_.Get<Packed>(std::max(2 * rows, 2 * scratch_.size()));
      scratch_ = larger_.span();
    }
    for (size_t level = 0; parts_.size() > 1; ++level) {
      Packed* out = scratch_.data() + level % 2 * rows;
      if (parts_.size() % 2) parts_.emplace_back();
      for (size_t i = 0; i < parts_.size(); i += 2) {
        Merge(parts_[i], parts_[i + 1], out);
        parts_[i / 2] = {out, parts_[i].size() + parts_[i + 1].size()};
        out += parts_[i / 2].size();
      }
      parts_.resize(parts_.size() / 2);
    }
    return parts_.front();
  }

 private:
  std::span<Packed> scratch_;
  Memory& memory_;
  Array<Packed> larger_;
  std::vector<Run> runs_, parts_;
};

void JoinSorted(Run build, Run probe, auto& emit) {
  size_t first = 0;
  for (const Packed row : probe) {
    while (first < build.size() && build[first] >> 32 < row >> 32) ++first;
    for (size_t i = first; i < build.size() && Key(build[i]) == Key(row); ++i) {
      emit(Key(row), Payload(build[i]), Payload(row));
    }
  }
}

// A table with each partition in one piece, and sorted in runs.
class Sorted {
 public:
  Sorted(const Blocks& blocks, size_t run_rows, Team& team, Memory& memory) : starts_(1) {
    for (size_t p = 0; p < blocks.Partitions(); ++p) {
      largest_ = std::max(largest_, blocks.Rows(blocks.PartOf(p)));
      starts_.push_back(starts_.back() + blocks.Rows(blocks.PartOf(p)));
    }
    rows_ = memory.Get<Packed>(starts_.back());
    team.ForEach(blocks.Partitions(), [&](size_t, size_t partition) {
      const hwy::Sorter sort;
      Packed *run = rows_.data() + starts_[partition], *end = run;
      blocks.Visit(blocks.PartOf(partition), [&](Table rows, const Tuple* later) {
        for (size_t i = 0; i < rows.size(); i += 8) __builtin_prefetch(later + i);
        end = std::ranges::transform(rows, end, Pack).out;
        for (; static_cast<size_t>(end - run) >= run_rows; run += run_rows) {
          sort(run, run_rows, hwy::SortAscending());
        }
      });
      sort(run, static_cast<size_t>(end - run), hwy::SortAscending());
    });
  }

  Run Of(size_t p) const { return {rows_.data() + starts_[p], rows_.data() + starts_[p + 1]}; }
  size_t Largest() const { return largest_; }

 private:
  std::vector<size_t> starts_;
  Array<Packed> rows_;
  size_t largest_ = 0;
};

Sorted Sort(Table table, size_t run_rows, const JoinContext& context) {
  std::optional<Blocks> blocks;
  std::optional<Sorted> sorted;
  context.phases.Time("partition", [&] {
    blocks.emplace(table, kBits, kHashFactor, context.team, context.memory);
  });
  context.phases.Time("sort",
                      [&] { sorted.emplace(*blocks, run_rows, context.team, context.memory); });
  return std::move(*sorted);
}

}  // namespace

void Mway(Table build, Table probe, const JoinContext& context) {
  const size_t run_rows = Level2Bytes() / 2 / sizeof(Packed);
  const Sorted left = Sort(build, run_rows, context), right = Sort(probe, run_rows, context);
  context.phases.Time("merge", [&] {
    std::vector<Array<Packed>> scratch(context.team.Size());
    // A range has about half the rows of a run, and is merged back and forth between two places.
    const size_t room = 2 * std::min(run_rows, std::max(left.Largest(), right.Largest()));
    for (auto& own : scratch) own = context.memory.Get<Packed>(2 * room);
    context.team.ForEach(size_t{1} << kBits, [&](size_t thread, size_t partition) {
      Merger builds(left.Of(partition), run_rows, scratch[thread].span().first(room),
                    context.memory);
      Merger probes(right.Of(partition), run_rows, scratch[thread].span().last(room),
                    context.memory);
      context.result.With(thread, [&](auto&& emit) {
        while (!builds.Done() && !probes.Done()) {
          const size_t stride = run_rows / 2 / (builds.Runs() + probes.Runs()) + 16;
          const Packed limit = std::min(builds.Limit(stride), probes.Limit(stride));
          JoinSorted(builds.TakeUpTo(limit), probes.TakeUpTo(limit), emit);
        }
      });
    });
  });
}

}  // namespace teecost

#endif  // TEECOST_HIGHWAY
