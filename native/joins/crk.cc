#include "joins/crk.h"

#include <algorithm>

#include "joins/cache_join.h"

namespace teecost {
namespace {

// Two pointers move towards each other, and swap rows until those without `bit` come first.
// `part` lies in `table`. It keeps the rows without the bit, and the others are returned.
Table Crack(Tuple* table, Table& part, uint32_t bit) {
  Tuple* low = table + (part.data() - table);
  for (Tuple* high = low + part.size();;) {
    while (low != high && !(low->key & bit)) ++low;
    while (low != high && (high[-1].key & bit)) --high;
    if (low == high) break;
    std::swap(*low++, *--high);
  }
  const Table whole = part;
  part = {whole.data(), low};
  return whole.subspan(part.size());
}

// CrkJoin reorders its input, which is not ours to change. The paper has no copy to time.
Array<Tuple> UntimedCopy(Table table, const JoinContext& context) {
  auto copy = context.memory.Get<Tuple>(table.size());
  context.phases.Untimed([&] {
    context.team.Run([&](size_t thread) {
      const Range own = Share(table.size(), thread, context.team.Size());
      std::copy_n(table.data() + own.begin, own.size(), copy.data() + own.begin);
    });
  });
  return copy;
}

void Crk(Table build_rows, Table probe_rows, Variant variant, const JoinContext& context) {
  const unsigned bits = PartitionBits(build_rows, Level2Bytes(), context);
  const auto build = UntimedCopy(build_rows, context), probe = UntimedCopy(probe_rows, context);
  const auto pairs = context.memory.Get<PartitionPair>(size_t{1} << bits);
  pairs[0] = {build.span(), probe.span()};
  context.phases.Time("partition", [&] {
    // A partition is one thread's work, so each bit doubles the threads that have any.
    for (uint32_t bit = 1; bit < pairs.size(); bit *= 2) {
      context.team.ForEach(bit, [&](size_t, size_t i) {
        pairs[i + bit] = {Crack(build.data(), pairs[i].build, bit),
                          Crack(probe.data(), pairs[i].probe, bit)};
      });
    }
  });
  context.phases.Time("join", [&] {
    CacheJoin join(pairs.span(), bits, variant, context);
    context.team.ForEach(pairs.size(), [&](size_t thread, size_t i) {
      const PartitionPair& pair = pairs[i];
      if (pair.CanMatch()) join.Probe(join.Build(pair.build, thread), pair.probe, thread);
    });
  });
}

}  // namespace

void PlainCrk(Table build, Table probe, const JoinContext& context) {
  Crk(build, probe, Variant::kPlain, context);
}

void UnrolledCrk(Table build, Table probe, const JoinContext& context) {
  Crk(build, probe, Variant::kUnrolled, context);
}

}  // namespace teecost
