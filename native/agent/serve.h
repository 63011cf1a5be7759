// The end of the agent that is inside an enclave.
#pragma once

#include "net/endpoint.h"

namespace teecost {

// Runs the command of one caller after another. It never returns, since that ends an enclave.
[[noreturn]] void ServeCommands(const Endpoint& where);

}  // namespace teecost
