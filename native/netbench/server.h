// The far end of the network benchmarks.
#pragma once

#include "netbench/wire.h"

namespace teecost {

// Does what one client asks. Throws if that is no client of ours, or sends wrong bytes.
void Answer(Descriptor client);

// A thread for each client, for ever.
[[noreturn]] void Serve(const Listener& listener);

}  // namespace teecost
