// A range filter over a column of bytes, on several threads and into memory that is in place.
#pragma once

#include <vector>

#include "common/memory.h"
#include "scans/filter.h"

namespace teecost {

enum class ScanOutput { kBits, kIds, kNone };

struct ScanAnswer {
  uint64_t matches = 0;
  // The sum of (2k + 1) times the k-th row id, or the k-th word of bits with its upper half xored
  // into its lower. With no output, the sum of the column's words.
  uint64_t checksum = 0;
};

class Scan {
 public:
  // Each thread gets one stretch of the column, and an output of its own of just the right size.
  Scan(Column column, Bounds bounds, ScanOutput output, bool streaming, Team& team, Memory& memory);

  // Each thread scans its stretch `passes` times, and does not wait for the others in between.
  void Run(size_t passes);

  // Reads the output back.
  ScanAnswer Answer() const;

 private:
  struct Part {
    Range rows;
    Array<uint64_t> output;
    // What the last pass gave: the number of row ids, or the sum.
    uint64_t result = 0;
  };
  Column Rows(const Part& part) const { return column_.subspan(part.rows.begin, part.rows.size()); }

  const Column column_;
  const Bounds bounds_;
  const ScanOutput output_;
  const Filters filters_;
  Team& team_;
  std::vector<Part> parts_;
};

}  // namespace teecost
