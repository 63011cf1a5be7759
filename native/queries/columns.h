// Tables in a folder. TABLE.rows holds a number as text, and TABLE.COLUMN that many raw
// little-endian values.
#pragma once

#include <string>
#include <vector>

#include "common/memory.h"
#include "joins/join.h"

namespace teecost {

// Reads the columns that are asked for, and holds them. A bad file is a UsageError.
class Columns {
 public:
  Columns(const std::string& folder, Memory& memory) : folder_(folder), memory_(memory) {}

  // `name` is TABLE.COLUMN.
  template <class T>
  const T* Values(const std::string& name) {
    return reinterpret_cast<const T*>(Read(name, sizeof(T)).data());
  }

  // Each key has the number of its row, from 0, as its payload.
  Table Keys(const std::string& name);

 private:
  std::span<const char> Read(const std::string& name, size_t width);
  [[noreturn]] void Refuse(const std::string& name, const std::string& fault) const;

  const std::string folder_;
  Memory& memory_;
  std::vector<Array<char>> held_;
  size_t bytes_ = 0;
};

}  // namespace teecost
