#include "queries/plan.h"

#include <utility>
#include <vector>

#include "joins/algorithms.h"
#include "queries/select.h"

namespace teecost {
namespace {

using Chunks = std::vector<std::span<const Match>>;

size_t Size(const Chunks& chunks) {
  size_t size = 0;
  for (const auto chunk : chunks) size += chunk.size();
  return size;
}

// Calls take(number, left row, right row) for one thread's share of every chunk.
template <class Take>
void Visit(const Chunks& chunks, bool swapped, size_t thread, size_t threads, const Take take) {
  size_t before = 0;
  for (const auto chunk : chunks) {
    const Range own = Share(chunk.size(), thread, threads);
    for (size_t i = own.begin; i < own.end; ++i) {
      const uint32_t build = chunk[i].build_payload, probe = chunk[i].probe_payload;
      take(before + i, swapped ? probe : build, swapped ? build : probe);
    }
    before += chunk.size();
  }
}

}  // namespace

Plan::Plan(const std::string& variant, Team& team, Memory& memory, Phases& phases)
    : join_(FindJoin("rho", variant)),
      builds_smaller_(variant == "tuned"),
      team_(team),
      memory_(memory),
      phases_(phases) {}

void Plan::Time(const std::string& kind, int& count, const std::function<void()>& work) {
  phases_.Time(kind + "_" + std::to_string(++count), work);
}

Rows Plan::Select(Table keys, std::initializer_list<Condition> conditions) {
  Rows rows;
  Time("selection", selections_, [&] {
    rows.storage = memory_.Get<Tuple>(keys.size());
    rows.table = {rows.storage.data(),
                  teecost::Select(keys, conditions, team_, rows.storage.data())};
  });
  return rows;
}

Pairs Plan::RunJoin(Rows left, Rows right, Memory* stored) {
  Pairs pairs{Result(team_.Size(), stored),
              builds_smaller_ && right.table.size() < left.table.size()};
  if (pairs.swapped) std::swap(left, right);
  // Each thread takes its first chunk whether or not it finds a match. The join's own arrays can be
  // of a chunk's size, so spare chunks that are taken after it would only be those arrays again.
  for (size_t thread = 0; stored && thread < team_.Size(); ++thread) {
    pairs.result.Of(thread).Reserve(1);
  }
  Time("join", joins_, [&] {
    Phases inner;
    join_(left.table, right.table, {team_, memory_, inner, pairs.result});
    left = {};
    right = {};
  });
  return pairs;
}

Pairs Plan::Join(Rows left, Rows right) {
  Pairs pairs = RunJoin(std::move(left), std::move(right), &memory_);
  // How many chunks the matches take depends on which thread finds them. This leaves enough in
  // the pool for any later run.
  phases_.Untimed([&] {
    const Chunks chunks = pairs.result.Chunks();
    const size_t size = Size(chunks), most = (size + size / 64) / Output::kChunkRows + team_.Size();
    std::vector<Array<Match>> spare;
    while (chunks.size() + spare.size() < most) {
      spare.push_back(memory_.Get<Match>(Output::kChunkRows));
    }
  });
  return pairs;
}

Answer Plan::CountJoin(Rows left, Rows right) {
  return RunJoin(std::move(left), std::move(right), nullptr).result.Total();
}

Rows Plan::Rekey(Pairs pairs, Table keys, Side side) {
  Rows rows;
  Time("copy", copies_, [&] {
    const Result result = std::move(pairs.result);
    const Chunks chunks = result.Chunks();
    rows.storage = memory_.Get<Tuple>(Size(chunks));
    rows.table = rows.storage.span();
    team_.Run([&](size_t thread) {
      Visit(chunks, pairs.swapped, thread, team_.Size(),
            [keys, side, out = rows.storage.data()](size_t at, uint32_t left, uint32_t right) {
              out[at] = {keys[side == Side::kLeft ? left : right].key, right};
            });
    });
  });
  return rows;
}

Answer Plan::CountIf(Pairs pairs, const std::function<bool(uint32_t, uint32_t)>& holds) {
  Result counted(team_.Size());
  Time("selection", selections_, [&] {
    const Result result = std::move(pairs.result);
    const Chunks chunks = result.Chunks();
    team_.Run([&](size_t thread) {
      Visit(chunks, pairs.swapped, thread, team_.Size(),
            [&](size_t, uint32_t left, uint32_t right) {
              if (holds(left, right)) counted.Of(thread).counted.Add(left, right);
            });
    });
  });
  return counted.Total();
}

}  // namespace teecost
