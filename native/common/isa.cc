#include "common/isa.h"

#include "common/options.h"

#ifdef TEECOST_HIGHWAY
#include <hwy/targets.h>
#endif

namespace teecost {

#ifdef TEECOST_HIGHWAY

std::vector<std::string> Isas() {
  // Once, because asking Highway for the supported targets undoes a choice among them.
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      found.emplace_back(hwy::TargetName(target));
    }
    return found;
  }();
  return names;
}

void UseIsa(const std::string& name) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    // With all lesser sets too, for library code that was not compiled for this very one.
    if (name == hwy::TargetName(target)) return hwy::GetChosenTarget().Update(~(target - 1));
  }
  throw UsageError("there is no instruction set " + name + " here.");
}

void RequireHighway(const std::string&) {}

#else

std::vector<std::string> Isas() { return {}; }

void UseIsa(const std::string&) { RequireHighway("--isa"); }

void RequireHighway(const std::string& what) {
  throw UsageError(what + " needs Highway (libhwy), which this build did not find.");
}

#endif

}  // namespace teecost
