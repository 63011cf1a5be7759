// The most of the SWIOTLB that is in use from now on, from debugfs (Linux 6.4 and later). The NVMe
// driver waits for a full one without logging it, so the kernel's log cannot show that.
#pragma once

#include <cstdlib>
#include <fstream>
#include <string>

namespace teecost {

class SwiotlbUse {
 public:
  // Tests name a folder of such files in TEECOST_SWIOTLB.
  SwiotlbUse() {
    const char* other = std::getenv("TEECOST_SWIOTLB");
    folder_ = other ? other : "/sys/kernel/debug/swiotlb";
    std::fstream mark(folder_ + "/io_tlb_used_hiwater", std::ios::in | std::ios::out);
    reset_ = static_cast<bool>(mark << "0\n" << std::flush);
  }

  // As JSON: the share of its slabs, or null if that is not known.
  std::string Peak() const {
    double used = 0, slabs = 0;
    const bool known = reset_ && std::ifstream(folder_ + "/io_tlb_used_hiwater") >> used &&
                       std::ifstream(folder_ + "/io_tlb_nslabs") >> slabs && slabs > 0;
    return known ? std::to_string(used / slabs) : "null";
  }

 private:
  std::string folder_;
  bool reset_;
};

}  // namespace teecost
