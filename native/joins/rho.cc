#include "joins/rho.h"

#include <algorithm>
#include <vector>

#include "joins/cache_join.h"
#include "joins/radix_pass.h"
#include "joins/task_clock.h"
#include "joins/task_queue.h"

namespace teecost {
namespace {

// One table on its way through both passes. It holds all its memory to the end, so that each run
// asks for the same arrays.
struct Side {
  Side(Table table, unsigned bits_1, unsigned bits_2, Variant variant, const JoinContext& context)
      : rows(table),
        pass_1(bits_1, 0, variant, context.team.Size(), context.memory),
        output_1(context.memory.Get<Tuple>(RadixPass::Room(rows.size(), bits_1))),
        output_2(context.memory.Get<Tuple>(RadixPass::Room(rows.size(), bits_1 + bits_2))) {
    for (size_t thread = 0; thread < context.team.Size(); ++thread) {
      pass_2.emplace_back(bits_2, bits_1, variant, 1, context.memory);
    }
  }

  Table rows;
  RadixPass pass_1;
  // One for each thread.
  std::vector<RadixPass> pass_2;
  Array<Tuple> output_1, output_2;
};

// A pair of partitions of the first pass, and where the second puts their parts.
struct Split {
  PartitionPair input;
  Tuple *build_output, *probe_output;
};

void FirstPass(Side& side, const JoinContext& context) {
  context.phases.Time("histogram_1", [&] {
    context.team.Run([&](size_t thread) { side.pass_1.Count(side.rows, thread); });
    side.pass_1.Place(side.output_1.data());
  });
  context.phases.Time("copy_1", [&] {
    context.team.Run([&](size_t thread) { side.pass_1.Copy(side.rows, thread); });
  });
}

void QueueSplits(const Side& build, const Side& probe, unsigned bits_2, TaskQueue<Split>& splits) {
  Tuple *build_output = build.output_2.data(), *probe_output = probe.output_2.data();
  for (size_t i = 0; i < build.pass_1.Fanout(); ++i) {
    const PartitionPair pair{build.pass_1.Partition(i), probe.pass_1.Partition(i)};
    if (!pair.CanMatch()) continue;
    splits.Push({pair, build_output, probe_output});
    build_output += RadixPass::Room(pair.build.size(), bits_2);
    probe_output += RadixPass::Room(pair.probe.size(), bits_2);
  }
}

void SecondPass(RadixPass& pass, Table rows, Tuple* output, TaskClock& clock) {
  pass.Count(rows, 0);
  pass.Place(output);
  clock.Lap(0);
  pass.Copy(rows, 0);
  clock.Lap(1);
}

// Calls work(task, thread, clock) until the queue is empty. As in the paper, a phase took as long
// as it did on the slowest thread.
template <class Task, class Work>
void Drain(TaskQueue<Task>& queue, const char* phase_0, const char* phase_1,
           const JoinContext& context, const Work& work) {
  std::vector<double> seconds_0(context.team.Size()), seconds_1(context.team.Size());
  context.team.Run([&](size_t thread) {
    TaskClock clock;
    while (const Task* task = queue.Pop()) work(*task, thread, clock);
    const auto seconds = clock.Seconds();
    seconds_0[thread] = seconds[0];
    seconds_1[thread] = seconds[1];
  });
  context.phases.Add(phase_0, *std::max_element(seconds_0.begin(), seconds_0.end()));
  context.phases.Add(phase_1, *std::max_element(seconds_1.begin(), seconds_1.end()));
}

void Rho(Table build_rows, Table probe_rows, Variant variant, const JoinContext& context) {
  // A quarter of the cache, as in the paper, leaves room for the chains and the passing probe rows.
  const unsigned bits = PartitionBits(build_rows, Level2Bytes() / 4, context);
  const unsigned bits_1 = bits / 2, bits_2 = bits - bits_1;
  Side build(build_rows, bits_1, bits_2, variant, context);
  Side probe(probe_rows, bits_1, bits_2, variant, context);
  FirstPass(build, context);
  FirstPass(probe, context);

  TaskQueue<Split> splits(context.queue, size_t{1} << bits_1, context.memory);
  TaskQueue<PartitionPair> joins(context.queue, size_t{1} << bits, context.memory);
  QueueSplits(build, probe, bits_2, splits);
  Drain(splits, "histogram_2", "copy_2", context,
        [&](const Split& split, size_t thread, TaskClock& clock) {
          RadixPass &build_pass = build.pass_2[thread], &probe_pass = probe.pass_2[thread];
          clock.StartTask(split.input.build.size() + split.input.probe.size());
          SecondPass(build_pass, split.input.build, split.build_output, clock);
          SecondPass(probe_pass, split.input.probe, split.probe_output, clock);
          for (size_t i = 0; i < build_pass.Fanout(); ++i) {
            const PartitionPair pair{build_pass.Partition(i), probe_pass.Partition(i)};
            if (pair.CanMatch()) joins.Push(pair);
          }
        });

  CacheJoin join(joins.Pushed(), bits, variant, context);
  Drain(joins, "build", "probe", context,
        [&](const PartitionPair& pair, size_t thread, TaskClock& clock) {
          clock.StartTask(pair.build.size() + pair.probe.size());
          const auto chains = join.Build(pair.build, thread);
          clock.Lap(0);
          join.Probe(chains, pair.probe, thread);
          clock.Lap(1);
        });
}

}  // namespace

void PlainRho(Table build, Table probe, const JoinContext& context) {
  Rho(build, probe, Variant::kPlain, context);
}

void UnrolledRho(Table build, Table probe, const JoinContext& context) {
  Rho(build, probe, Variant::kUnrolled, context);
}

}  // namespace teecost
