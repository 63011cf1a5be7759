#include "scans/scan.h"

#include <algorithm>
#include <bit>

namespace teecost {
namespace {

size_t WordsFor(size_t rows) { return (rows + 63) / 64; }

size_t CountMatches(Column column, Bounds bounds) {
  constexpr size_t kStep = 64 * kRowsPerLine;
  const Filters filters = ChooseFilters(false);
  alignas(64) uint64_t words[kStep / 64];
  size_t matches = 0;
  for (size_t at = 0; at < column.size(); at += kStep) {
    const Column rows = column.subspan(at, std::min(kStep, column.size() - at));
    filters.to_bits(rows, bounds, words);
    for (const uint64_t word : std::span(words, WordsFor(rows.size()))) {
      matches += static_cast<size_t>(std::popcount(word));
    }
  }
  return matches;
}

}  // namespace

Scan::Scan(Column column, Bounds bounds, ScanOutput output, bool streaming, Team& team,
           Memory& memory)
    : column_(column),
      bounds_(bounds),
      output_(output),
      filters_(ChooseFilters(streaming)),
      team_(team),
      parts_(team.Size()) {
  team.Run([&](size_t thread) {
    Part& part = parts_[thread];
    const Range lines =
        Share((column.size() + kRowsPerLine - 1) / kRowsPerLine, thread, team.Size());
    part.rows = {std::min(lines.begin * kRowsPerLine, column.size()),
                 std::min(lines.end * kRowsPerLine, column.size())};
    if (output == ScanOutput::kNone) return;
    part.output =
        memory.Get<uint64_t>(output == ScanOutput::kBits ? WordsFor(part.rows.size())
                                                         : CountMatches(Rows(part), bounds));
  });
}

void Scan::Run(size_t passes) {
  team_.Run([&](size_t thread) {
    Part& part = parts_[thread];
    const Column rows = Rows(part);
    uint64_t* const to = part.output.data();
    // Local, because the parts of two threads may share a cache line.
    uint64_t result = 0;
    for (size_t pass = 0; pass < passes; ++pass) {
      if (output_ == ScanOutput::kBits) {
        filters_.to_bits(rows, bounds_, to);
      } else if (output_ == ScanOutput::kIds) {
        result = filters_.to_ids(rows, bounds_, part.rows.begin, to);
      } else {
        result = filters_.sum(rows);
      }
    }
    part.result = result;
  });
}

ScanAnswer Scan::Answer() const {
  ScanAnswer answer;
  uint64_t weight = 1;
  const auto add = [&](uint64_t item) {
    answer.checksum += weight * item;
    weight += 2;
  };
  for (const Part& part : parts_) {
    if (output_ == ScanOutput::kBits) {
      for (const uint64_t word : part.output) {
        answer.matches += static_cast<uint64_t>(std::popcount(word));
        // A product forgets where the highest bits were.
        add(word ^ (word >> 32));
      }
    } else if (output_ == ScanOutput::kIds) {
      answer.matches += part.result;
      for (const uint64_t id : part.output) add(id);
    } else {
      answer.checksum += part.result;
    }
  }
  return answer;
}

}  // namespace teecost
