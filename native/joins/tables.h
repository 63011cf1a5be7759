// The paper's foreign-key tables, made so that the answer can be computed without joining them.
//
// Before shuffling, build row i is (Key(i), Scramble(i)) and probe row j is (Key(j mod n), j),
// where n is the number of build rows. Key(i) is i + 1, or Scramble(i + 1) for sparse keys. The
// build table is shuffled as a whole, and the probe table within each n rows.
#pragma once

#include "joins/join.h"

namespace teecost {

struct Tables {
  Array<Tuple> build, probe;
};

Tables MakeTables(size_t build_rows, size_t probe_rows, bool sparse, uint32_t seed, Team& team,
                  Memory& memory);

}  // namespace teecost
