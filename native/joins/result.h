// What a join gives: a count and a checksum, and if asked for, the matches themselves.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/memory.h"
#include "kernels/tuple.h"

namespace teecost {

struct Match {
  uint32_t key, build_payload, probe_payload;
};

struct Answer {
  uint64_t matches = 0;
  // The sum of build payload XOR probe payload, so the right payloads in wrong pairs change it.
  uint32_t checksum = 0;

  void Add(uint32_t build_payload, uint32_t probe_payload) {
    ++matches;
    checksum += build_payload ^ probe_payload;
  }
  void operator+=(const Answer& other) {
    matches += other.matches;
    checksum += other.checksum;
  }
  bool operator==(const Answer&) const = default;
};

// One thread's matches, in chunks.
class alignas(64) Output {
 public:
  static constexpr size_t kChunkRows = (2 << 20) / sizeof(Match);

  explicit Output(Memory* memory) : memory_(memory) {}

  // Room for `rows` more, up to kChunkRows. `Advance` then says up to where it was filled.
  Match* Reserve(size_t rows) {
    if (static_cast<size_t>(end_ - next_) < rows) Grow();
    return next_;
  }
  void Advance(Match* next) { next_ = next; }

  // What was counted and not stored.
  Answer counted;

 private:
  friend class Result;
  void Grow();

  Memory* memory_;
  Match *next_ = nullptr, *end_ = nullptr;
  std::vector<Array<Match>> chunks_;
  std::vector<std::span<const Match>> full_;
};

// The two ways to take a match. Keep one in a local variable, so that it can stay in registers.
class Counter {
 public:
  static constexpr bool kStores = false;
  explicit Counter(Output& output) : output_(output) {}
  ~Counter() { output_.counted += answer_; }
  void operator()(uint32_t, uint32_t build, uint32_t probe) { answer_.Add(build, probe); }
  // Takes the pair if it is `valid` and the keys are equal, with no branch to be mispredicted.
  void Offer(Tuple build, Tuple probe, bool valid) {
    const uint32_t equal = valid & (build.key == probe.key);
    answer_ += {equal, (build.payload ^ probe.payload) & -equal};
  }

 private:
  Output& output_;
  Answer answer_;
};

class Writer {
 public:
  static constexpr bool kStores = true;
  explicit Writer(Output& output) : output_(output) {}
  void operator()(uint32_t key, uint32_t build, uint32_t probe) {
    Match* const place = output_.Reserve(1);
    *place = {key, build, probe};
    output_.Advance(place + 1);
  }
  void Offer(Tuple build, Tuple probe, bool valid) {
    if (valid && build.key == probe.key) (*this)(probe.key, build.payload, probe.payload);
  }

 private:
  Output& output_;
};

class Result {
 public:
  // With `memory` the matches are stored there. Without, they are only counted.
  explicit Result(size_t threads, Memory* memory = nullptr);

  bool Stores() const { return stores_; }
  Output& Of(size_t thread) { return outputs_[thread]; }

  // Calls work(emit), where emit(key, build payload, probe payload) takes one match.
  template <class Work>
  void With(size_t thread, const Work& work) {
    stores_ ? work(Writer(Of(thread))) : work(Counter(Of(thread)));
  }

  // The stored matches, in no order.
  std::vector<std::span<const Match>> Chunks() const;
  // Of stored matches, it reads them back.
  Answer Total() const;

  // How the join found its partners, if it has several ways.
  const char* path = nullptr;

 private:
  bool stores_;
  std::vector<Output> outputs_;
};

}  // namespace teecost
