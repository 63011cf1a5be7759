// Every join by name.
#pragma once

#include <span>
#include <string_view>

#include "joins/join.h"

namespace teecost {

struct Algorithm {
  std::string_view name, variant;
  Join run;
};

// Those of this build: without Highway it has neither MWAY nor a `tuned` variant.
std::span<const Algorithm> Algorithms();

// Throws a UsageError if there is none.
Join FindJoin(std::string_view name, std::string_view variant);

}  // namespace teecost
