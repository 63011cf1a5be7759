// teecost-trial [--huge-pages | --speed | --touch KIB]
//
// Does nothing, so that a target can show what its launch leaves. With --huge-pages, it asks for
// some and holds them for long enough that the supervisor sees them. With --speed, it prints the
// nanoseconds of one step of a loop that stays in registers. With --touch, it writes to so much
// memory once.
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

int HoldHugePages() {
  constexpr size_t kBytes = 32 << 20;
  void* const pages =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return 1;
  madvise(pages, kBytes, MADV_HUGEPAGE);
  std::memset(pages, 1, kBytes);
  return usleep(200'000);
}

int Touch(size_t bytes) {
  void* const pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return 1;
  for (size_t at = 0; at < bytes; at += 4096) static_cast<volatile char*>(pages)[at] = 1;
  return 0;
}

double Nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

// The fastest of many short slices is one that no interrupt and no other process has disturbed.
// Interrupts do cost more in a TEE.
int PrintSpeed() {
  constexpr int kSlices = 100, kSteps = 250'000;
  double fastest = 1e18;
  uint64_t state = 1;
  for (int slice = 0; slice < kSlices; ++slice) {
    const double start = Nanoseconds();
    for (int step = 0; step < kSteps; ++step) {
      state = (state ^ (state >> 7)) * 0x9E3779B97F4A7C15;
      asm volatile("" : "+r"(state));
    }
    fastest = std::min(fastest, Nanoseconds() - start);
  }
  return std::printf("%.5f\n", fastest / kSteps) < 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) return 0;
  if (argc == 2 && std::strcmp(argv[1], "--huge-pages") == 0) return HoldHugePages();
  if (argc == 2 && std::strcmp(argv[1], "--speed") == 0) return PrintSpeed();
  if (argc == 3 && std::strcmp(argv[1], "--touch") == 0) {
    return Touch(std::strtoull(argv[2], nullptr, 10) << 10);
  }
  return 2;
}
