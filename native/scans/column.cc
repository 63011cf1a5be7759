#include "scans/column.h"

#include <algorithm>

#include "kernels/tuple.h"

namespace teecost {

Array<uint8_t> MakeColumn(size_t rows, Team& team, Memory& memory) {
  Array<uint8_t> column = memory.Get<uint8_t>(rows);
  uint8_t* const values = column.data();
  for (uint32_t i = 0; i < std::min(rows, kColumnPeriod); ++i) {
    values[i] = static_cast<uint8_t>(28 + Scramble(i) % 200);
  }
  team.ForEach(rows / kColumnPeriod, [&](size_t, size_t copy) {
    const size_t begin = (copy + 1) * kColumnPeriod;
    std::copy_n(values, std::min(kColumnPeriod, rows - begin), values + begin);
  });
  return column;
}

}  // namespace teecost
