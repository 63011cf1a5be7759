// Prints the registers that tell TEEs apart, in hexadecimal, and draws no conclusion:
//   cpuid LEAF SUBLEAF EAX EBX ECX EDX
//   msr VALUE   (SEV's status register, only if it could be read)
// On other architectures than x86-64 it prints nothing.

#if defined(__x86_64__)
#include <cpuid.h>
#include <fcntl.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdint>
#include <cstdio>

namespace {

constexpr off_t kSevStatus = 0xC0010131;
constexpr unsigned kMaxSgxSubleaf = 64;

struct Registers {
  unsigned eax, ebx, ecx, edx;
};

Registers PrintLeaf(unsigned leaf, unsigned subleaf = 0) {
  Registers r{};
  __cpuid_count(leaf, subleaf, r.eax, r.ebx, r.ecx, r.edx);
  std::printf("cpuid %x %x %x %x %x %x\n", leaf, subleaf, r.eax, r.ebx, r.ecx, r.edx);
  return r;
}

void PrintSgx() {
  PrintLeaf(0x12);
  for (unsigned subleaf = 2; subleaf <= kMaxSgxSubleaf; ++subleaf) {
    if ((PrintLeaf(0x12, subleaf).eax & 0xF) != 1) break;
  }
}

void PrintSevStatus() {
  const int file = open("/dev/cpu/0/msr", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  std::uint64_t value = 0;
  if (pread(file, &value, sizeof value, kSevStatus) == static_cast<ssize_t>(sizeof value)) {
    std::printf("msr %" PRIx64 "\n", value);
  }
  close(file);
}

}  // namespace

int main() {
  // A leaf above the highest of its range answers with another leaf's data.
  const unsigned highest = PrintLeaf(0).eax;
  const bool guest = (PrintLeaf(1).ecx >> 31) != 0;
  if (highest >= 7 && (PrintLeaf(7).ebx & 4) != 0 && highest >= 0x12) PrintSgx();
  if (highest >= 0x21) PrintLeaf(0x21);
  if (guest && PrintLeaf(0x40000000).eax >= 0x4000000C) {
    PrintLeaf(0x40000003);
    PrintLeaf(0x4000000C);
  }
  if (PrintLeaf(0x80000000).eax >= 0x8000001F && (PrintLeaf(0x8000001F).eax & 2) != 0) {
    PrintSevStatus();
  }
  return std::fflush(stdout) == 0 ? 0 : 1;
}
#else
int main() { return 0; }
#endif
