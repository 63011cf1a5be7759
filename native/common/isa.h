// The instruction sets of the joins, scans and queries. Include this before any Highway header.
#pragma once

#include <string>
#include <vector>

// AVX-512, AVX2, NEON and the build's baseline. The sets between them would add compile time and
// no instruction that these kernels use. Vectors have to have a size known when compiling.
#ifdef TEECOST_HIGHWAY
#include <hwy/detect_compiler_arch.h>
#if defined(TEECOST_OLD_HIGHWAY)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_NEON))
#elif HWY_ARCH_X86
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_EMU128))
#else
#define HWY_DISABLED_TARGETS (~(HWY_NEON | HWY_NEON_WITHOUT_AES | HWY_EMU128))
#endif
#endif

namespace teecost {

// Those that this CPU has, best first. Empty in a build without Highway.
std::vector<std::string> Isas();

// Makes HWY_DYNAMIC_DISPATCH choose `name`, which is one of Isas(), in the whole process.
void UseIsa(const std::string& name);

// Throws a UsageError about `what` in a build without Highway.
void RequireHighway(const std::string& what);

}  // namespace teecost
