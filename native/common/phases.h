// The times of the parts of one repetition, and their cache misses where the CPU counts them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace teecost {

// Last-level cache misses of this thread, and of all that it starts afterwards.
class MissCounter {
 public:
  MissCounter();
  MissCounter(const MissCounter&) = delete;
  ~MissCounter();

  // Nothing in most virtual machines, and in an enclave.
  std::optional<uint64_t> Read() const;

 private:
  int file_;
};

// For one thread. A name that comes again adds to its phase.
class Phases {
 public:
  explicit Phases(const MissCounter* counter = nullptr) : counter_(counter) {}

  void Time(const std::string& name, const std::function<void()>& work);
  // For a phase that threads timed themselves.
  void Add(const std::string& name, double time) { seconds[name] += time; }
  // Set-up that the paper leaves out of a kernel's time, such as building an index.
  void Untimed(const std::function<void()>& work);

  std::map<std::string, double> seconds;
  std::map<std::string, uint64_t> misses;
  double untimed = 0;

 private:
  const MissCounter* counter_;
};

}  // namespace teecost
