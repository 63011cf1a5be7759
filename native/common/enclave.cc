#include "common/enclave.h"

#include <sched.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

namespace teecost {
namespace {

constexpr char kReport[] = "TEECOST_ENCLAVE_REPORT";
// gramine-direct has the folder too, but not this file: the CPU's own description of the enclave,
// which begins with its measurement.
constexpr char kTargetInfo[] = "/dev/attestation/my_target_info";
constexpr size_t kTargetInfoBytes = 512, kMeasurementBytes = 32;
constexpr uint64_t kWindowStart = 0x4000'0000'0000, kWindowBytes = uint64_t{1} << 40;

std::string Measurement() {
  char info[kTargetInfoBytes];
  if (!std::ifstream(kTargetInfo, std::ios::binary).read(info, sizeof info)) {
    throw std::runtime_error(std::string("this is not an SGX enclave: cannot read ") + kTargetInfo +
                             ". Check that gramine-sgx is Gramine's own, and not gramine-direct.");
  }
  std::string text;
  for (size_t i = 0; i < kMeasurementBytes; ++i) {
    char digits[3];
    std::snprintf(digits, sizeof digits, "%02x", static_cast<unsigned char>(info[i]));
    text += digits;
  }
  return text;
}

// `mask` is as Cpus_allowed in /proc/PID/status: hexadecimal, with commas.
void UseCpus(std::string mask) {
  std::erase(mask, ',');
  cpu_set_t set;
  CPU_ZERO(&set);
  for (size_t cpu = 0; cpu < 4 * mask.size() && cpu < CPU_SETSIZE; ++cpu) {
    const char digit[] = {mask[mask.size() - 1 - cpu / 4], 0};
    if (std::strtoul(digit, nullptr, 16) >> cpu % 4 & 1) CPU_SET(cpu, &set);
  }
  if (sched_setaffinity(0, sizeof set, &set) != 0) {
    throw std::runtime_error("the enclave cannot use the CPUs of the mask '" + mask + "'.");
  }
}

}  // namespace

bool InEnclave() { return std::getenv(kReport) != nullptr; }

void ConfirmEnclave() {
  if (!InEnclave()) return;
  const std::string measurement = Measurement(), path = std::getenv(kReport);
  if (const char* mask = std::getenv("TEECOST_CPU_MASK")) UseCpus(mask);
  std::ofstream report(path);
  report << measurement << '\n';
  report.close();
  if (!report) throw std::runtime_error("the enclave cannot write " + path);
}

void ConfirmOutside(const void* address, size_t bytes) {
  const uint64_t start = reinterpret_cast<uintptr_t>(address);
  if (InEnclave() && (start < kWindowStart || start + bytes > kWindowStart + kWindowBytes)) {
    throw std::runtime_error(
        "--data outside: the input is not in Gramine's untrusted memory. "
        "The manifest has to mount /dev/shm as untrusted_shm.");
  }
}

}  // namespace teecost
