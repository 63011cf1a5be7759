// The paper's foreign-key tables, made so that the answer can be computed without joining them.
//
// Before shuffling, build row i is (Key(i), Scramble(i)) and probe row j is (Key(j mod n), j),
// where n is the number of build rows. Key(i) is (i + 1) * stride, or Scramble(i + 1) for sparse
// keys. The build table is shuffled as a whole, and the probe table within each n rows.
#pragma once

#include "joins/join.h"

namespace teecost {

struct Tables {
  Array<Tuple> build, probe;
};

struct KeyPattern {
  bool sparse = false;
  // The keys are distinct if it is odd, or if it times the number of build rows fits 32 bits.
  uint32_t stride = 1;
  // Probe row j then has Key(r) in place of Key(j mod n), where r follows Zipf's law with exponent
  // 1: the chance of r is proportional to 1 / (r + 1).
  bool zipf = false;
};

Tables MakeTables(size_t build_rows, size_t probe_rows, KeyPattern keys, uint32_t seed, Team& team,
                  Memory& memory);

}  // namespace teecost
