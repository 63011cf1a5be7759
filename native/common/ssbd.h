// Speculative store bypass disable (SSBD), the mitigation that SGX forces on.
#pragma once

#include <string>

namespace teecost {

// Asks for the mitigation in this thread and all that it starts. True if the kernel then
// reports the state that was asked for.
bool SetSsbd(bool on);

// For the option --ssbd: turns it on, or throws a UsageError.
void RequireSsbd();

// The kernel's words for this process, such as "thread mitigated" or "thread vulnerable".
std::string SsbdState();

}  // namespace teecost
