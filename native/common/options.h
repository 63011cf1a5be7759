// Command-line options of the form --name VALUE or --name=VALUE.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace teecost {

// A mistake of the caller. The message names the cause and the fix.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Options {
 public:
  // `valued` options take a value and `flags` take none. What follows "--" is the command.
  Options(const std::vector<std::string>& words, const std::set<std::string>& valued,
          const std::set<std::string>& flags);

  bool Has(const std::string& name) const { return values_.contains(name); }
  std::string Text(const std::string& name, const std::string& fallback) const;
  uint64_t Number(const std::string& name, uint64_t fallback, uint64_t min, uint64_t max) const;
  // One of `choices`; by default the first.
  std::string Choice(const std::string& name, const std::vector<std::string>& choices) const;
  const std::vector<std::string>& Command() const { return command_; }

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::string> command_;
};

// Replaces this process by `command`, or exits with status 127 and the reason.
[[noreturn]] void Exec(const std::vector<std::string>& command);

}  // namespace teecost
