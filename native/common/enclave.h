// What a kernel does differently inside an SGX enclave. See envs/kernel.manifest.template.
#pragma once

#include <cstddef>

namespace teecost {

// Whether the manifest says that this is an enclave.
bool InEnclave();

// If it does: throws unless that is so, reports the enclave's measurement, and takes back the
// CPUs that the launcher narrowed in order to place the enclave's pages.
void ConfirmEnclave();

// In an enclave, throws unless this mapping is in Gramine's window of untrusted memory.
void ConfirmOutside(const void* address, size_t bytes);

}  // namespace teecost
