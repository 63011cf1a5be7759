#include "common/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>

#include "common/enclave.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace teecost {
namespace {

constexpr size_t kHugePage = 2 << 20;
const size_t kPage = static_cast<size_t>(sysconf(_SC_PAGESIZE));

// The sanitizer knows nothing of mappings. So each gets a margin, and is told how much is in use.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kMargin = 4096;
void Expose(void* address, size_t used, size_t bytes) {
  __asan_poison_memory_region(address, bytes);
  __asan_unpoison_memory_region(address, used);
}
#else
constexpr size_t kMargin = 0;
void Expose(void*, size_t, size_t) {}
#endif

size_t RoundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

void* Map(size_t bytes, int flags, int file) {
  void* const address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  return address;
}

void* MapHuge(size_t bytes) {
  auto* const wide = static_cast<char*>(Map(bytes + kHugePage, MAP_PRIVATE | MAP_ANONYMOUS, -1));
  const auto start = reinterpret_cast<uintptr_t>(wide);
  const size_t skipped = RoundUp(start, kHugePage) - start;
  if (skipped) munmap(wide, skipped);
  munmap(wide + skipped + bytes, kHugePage - skipped);
  madvise(wide + skipped, bytes, MADV_HUGEPAGE);
  return wide + skipped;
}

// A file there may be longer than the room for it, and then touching it kills the process. For an
// enclave, whose view of the folder is not the host's, the launcher has checked.
void RequireSharedMemory(size_t bytes) {
  struct statvfs shared;
  if (InEnclave() || statvfs("/dev/shm", &shared) != 0 || shared.f_blocks == 0) return;
  if (const size_t free = shared.f_bavail * shared.f_frsize; bytes > free) {
    throw std::runtime_error("data outside needs " + std::to_string((bytes >> 20) + 1) +
                             " MiB more of /dev/shm, which has " + std::to_string(free >> 20) +
                             " free. Use less data, or remount it with a larger size.");
  }
}

void* MapOutside(size_t bytes) {
  RequireSharedMemory(bytes);
  // Under Gramine every process is number 1, so the name needs the clock to be its own.
  const std::string path =
      "/dev/shm/teecost-" + std::to_string(getpid()) + "-" +
      std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, static_cast<off_t>(bytes)) != 0) {
    throw std::runtime_error("cannot create " + path + ": " + std::strerror(errno));
  }
  void* const address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  unlink(path.c_str());
  close(file);
  if (address == MAP_FAILED) throw std::bad_alloc();
  ConfirmOutside(address, bytes);
  return address;
}

void Unmap(void* address, size_t bytes) {
  Expose(address, bytes, bytes);
  munmap(address, bytes);
}

}  // namespace

Memory::~Memory() {
  for (const auto& [bytes, address] : spare_) Unmap(address, bytes);
}

Memory::Mapping Memory::Take(size_t wanted) {
  const bool huge = policy_.huge_pages && !policy_.outside && wanted >= kHugePage / 8;
  Mapping mapping{nullptr,
                  RoundUp(std::max<size_t>(wanted, 1) + kMargin, huge ? kHugePage : kPage)};
  {
    const std::lock_guard guard(lock_);
    // A much larger one is left for the array that it was mapped for.
    const auto found = spare_.lower_bound(mapping.bytes);
    if (found != spare_.end() && found->first <= mapping.bytes + mapping.bytes / 4) {
      mapping = {found->second, found->first};
      spare_.erase(found);
    } else {
      total_ += mapping.bytes;
      peak_ = std::max(peak_, mapped_ += mapping.bytes);
    }
  }
  if (!mapping.address) {
    mapping.address = policy_.outside ? MapOutside(mapping.bytes)
                      : huge          ? MapHuge(mapping.bytes)
                                      : Map(mapping.bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    // By hand, because Gramine accepts MAP_POPULATE and does nothing.
    for (size_t at = 0; policy_.keep && at < mapping.bytes; at += kPage) {
      static_cast<volatile char*>(mapping.address)[at] = 0;
    }
  }
  Expose(mapping.address, wanted, mapping.bytes);
  return mapping;
}

void Memory::Give(Mapping mapping) {
  Expose(mapping.address, 0, mapping.bytes);
  if (!policy_.keep) Unmap(mapping.address, mapping.bytes);
  const std::lock_guard guard(lock_);
  if (policy_.keep) {
    spare_.emplace(mapping.bytes, mapping.address);
  } else {
    mapped_ -= mapping.bytes;
  }
}

size_t Level2Bytes() {
  static const size_t bytes = [] {
    size_t kib = 0;
    std::ifstream("/sys/devices/system/cpu/cpu0/cache/index2/size") >> kib;
    const long asked = kib ? static_cast<long>(kib << 10) : sysconf(_SC_LEVEL2_CACHE_SIZE);
    // Some hypervisors report none, and some the last level in its place.
    return std::clamp<size_t>(static_cast<size_t>(std::max(asked, 0L)), 256 << 10, 4 << 20);
  }();
  return bytes;
}

}  // namespace teecost
