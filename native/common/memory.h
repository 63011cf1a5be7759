// Where a kernel's arrays come from.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <utility>

#include "common/team.h"

namespace teecost {

struct MemoryPolicy {
  // Keep what is given back, and touch each page when it is mapped. After one rehearsal, a kernel
  // then finds all its memory in place. Otherwise every array is mapped afresh and faults in.
  bool keep = true;
  // Ask for transparent huge pages. An enclave has none.
  bool huge_pages = false;
  // Shared memory in /dev/shm, which under Gramine lies outside the enclave.
  bool outside = false;
};

template <class T>
class Array;

// Safe to use from several threads. It has to outlive its arrays.
class Memory {
 public:
  explicit Memory(MemoryPolicy policy = {}) : policy_(policy) {}
  ~Memory();

  // Aligned to a page, and not initialised: it may hold what an earlier array left.
  template <class T>
  Array<T> Get(size_t size) {
    return Array<T>(this, size);
  }

  // All that was ever mapped, and the most that was mapped at one time.
  size_t TotalBytes() const { return total_; }
  size_t PeakBytes() const { return peak_; }

 private:
  template <class T>
  friend class Array;
  struct Mapping {
    void* address = nullptr;
    size_t bytes = 0;
  };
  Mapping Take(size_t bytes);
  void Give(Mapping mapping);

  const MemoryPolicy policy_;
  SpinLock lock_;
  std::multimap<size_t, void*> spare_;
  size_t total_ = 0, mapped_ = 0, peak_ = 0;
};

template <class T>
class Array {
 public:
  Array() = default;
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() {
    if (memory_) memory_->Give(mapping_);
  }

  T* data() const { return static_cast<T*>(mapping_.address); }
  size_t size() const { return size_; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](size_t index) const { return data()[index]; }
  std::span<T> span() const { return {data(), size_}; }

 private:
  friend class Memory;
  Array(Memory* memory, size_t size)
      : memory_(memory), mapping_(memory->Take(size * sizeof(T))), size_(size) {}
  void swap(Array& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(mapping_, other.mapping_);
    std::swap(size_, other.size_);
  }

  Memory* memory_ = nullptr;
  Memory::Mapping mapping_;
  size_t size_ = 0;
};

// The bytes of one core's level-2 cache, which sizes partitions and sorted runs.
size_t Level2Bytes();

}  // namespace teecost
