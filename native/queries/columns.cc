#include "queries/columns.h"

#include <sys/stat.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "kernels/bench.h"

namespace teecost {

void Columns::Refuse(const std::string& name, const std::string& fault) const {
  throw UsageError(folder_ + "/" + name + ": " + fault +
                   ". --tables needs a whole folder as the experiment `query` writes it.");
}

std::span<const char> Columns::Read(const std::string& name, size_t width) {
  if (std::endian::native != std::endian::little) Refuse(name, "this machine is big-endian");
  const std::string counted = name.substr(0, name.find('.')) + ".rows";
  std::ifstream count(folder_ + "/" + counted);
  if (!count) Refuse(counted, std::strerror(errno));
  size_t rows = 0;
  if (std::string rest; !(count >> rows) || count >> rest || rows > kMaxRows) {
    Refuse(counted, "not a number from 0 to " + std::to_string(kMaxRows));
  }

  const std::string path = folder_ + "/" + name;
  const size_t bytes = rows * width;
  struct stat status;
  if (stat(path.c_str(), &status) != 0) Refuse(name, std::strerror(errno));
  if (static_cast<size_t>(status.st_size) != bytes) {
    Refuse(name, "has " + std::to_string(status.st_size) + " bytes, and " + std::to_string(rows) +
                     " rows need " + std::to_string(bytes));
  }
  RequireMemory(bytes_ += bytes, "a query on so many rows");
  const Array<char>& column = held_.emplace_back(memory_.Get<char>(bytes));
  std::ifstream file(path, std::ios::binary);
  if (!file.read(column.data(), static_cast<std::streamsize>(bytes))) {
    Refuse(name, "cannot be read");
  }
  return column.span();
}

Table Columns::Keys(const std::string& name) {
  const auto bytes = Read(name, sizeof(Tuple));
  const Table keys(reinterpret_cast<const Tuple*>(bytes.data()), bytes.size() / sizeof(Tuple));
  // The plans look other columns up by these numbers.
  for (size_t row = 0; row < keys.size(); ++row) {
    if (keys[row].payload != row) {
      Refuse(name,
             "row " + std::to_string(row) + " is numbered " + std::to_string(keys[row].payload));
    }
  }
  return keys;
}

}  // namespace teecost
