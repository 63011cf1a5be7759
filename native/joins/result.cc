#include "joins/result.h"

namespace teecost {

void Output::Grow() {
  if (next_) full_.emplace_back(chunks_.back().data(), next_);
  chunks_.push_back(memory_->Get<Match>(kChunkRows));
  next_ = chunks_.back().begin();
  end_ = chunks_.back().end();
}

Result::Result(size_t threads, Memory* memory) : stores_(memory != nullptr) {
  for (size_t i = 0; i < threads; ++i) outputs_.emplace_back(memory);
}

std::vector<std::span<const Match>> Result::Chunks() const {
  std::vector<std::span<const Match>> chunks;
  for (const Output& output : outputs_) {
    chunks.insert(chunks.end(), output.full_.begin(), output.full_.end());
    if (output.next_) chunks.emplace_back(output.chunks_.back().data(), output.next_);
  }
  return chunks;
}

Answer Result::Total() const {
  Answer total;
  for (const Output& output : outputs_) total += output.counted;
  for (const auto chunk : Chunks()) {
    for (const Match& match : chunk) total.Add(match.build_payload, match.probe_payload);
  }
  return total;
}

}  // namespace teecost
