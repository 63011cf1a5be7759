#include "joins/algorithms.h"

#include <string>

#include "common/isa.h"
#include "common/options.h"
#include "joins/crk.h"
#include "joins/inl.h"
#include "joins/mway.h"
#include "joins/pht.h"
#include "joins/rho.h"
#include "joins/tuned.h"

namespace teecost {
namespace {

constexpr Algorithm kAlgorithms[] = {
    {"pht", "plain", PlainPht},
    {"pht", "unrolled", UnrolledPht},
    {"rho", "plain", PlainRho},
    {"rho", "unrolled", UnrolledRho},
    {"inl", "plain", Inl},
    {"crk", "plain", PlainCrk},
    {"crk", "unrolled", UnrolledCrk},
#ifdef TEECOST_HIGHWAY
    {"pht", "tuned", TunedPht},
    {"rho", "tuned", TunedRho},
    {"mway", "plain", Mway},
#endif
};

}  // namespace

std::span<const Algorithm> Algorithms() { return kAlgorithms; }

Join FindJoin(std::string_view name, std::string_view variant) {
  std::string known;
  for (const Algorithm& one : kAlgorithms) {
    if (one.name != name) continue;
    if (one.variant == variant) return one.run;
    known.append(" ").append(one.variant);
  }
  if (name == "mway" || variant == "tuned")
    RequireHighway(std::string(name == "mway" ? name : variant));
  throw UsageError(std::string(name) + " has no variant '" + std::string(variant) +
                   "'. It has:" + known);
}

}  // namespace teecost
