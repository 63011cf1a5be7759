// What the kernel logs about a full SWIOTLB from now on. It starts no process and reads no old
// message, so it costs a run a few system calls.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sstream>
#include <string>

namespace teecost {

class KernelLog {
 public:
  // Tests name a file of such records in TEECOST_KERNEL_LOG.
  KernelLog() {
    const char* other = std::getenv("TEECOST_KERNEL_LOG");
    file_ = open(other ? other : "/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file_ >= 0) lseek(file_, 0, SEEK_END);
  }
  KernelLog(const KernelLog&) = delete;
  KernelLog& operator=(const KernelLog&) = delete;
  ~KernelLog() {
    if (file_ >= 0) close(file_);
  }

  // As JSON. `log` is "read", "unreadable", or "overrun" if messages were lost before we came.
  std::string Swiotlb() const {
    std::string text, first;
    const std::string state = Drain(text);
    int count = 0;
    std::istringstream records(text);
    for (std::string record; std::getline(records, record);) {
      if (SaysFull(record) && count++ == 0) first = record.substr(record.find(';') + 1, 200);
    }
    std::replace_if(
        first.begin(), first.end(),
        [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '?');
    return "{\"log\": \"" + state + "\", \"full\": " + std::to_string(count) + ", \"message\": \"" +
           first + "\"}";
  }

 private:
  // A record is "PRIORITY,SEQUENCE,TIME,FLAGS;TEXT". Only the kernel's own have a priority below 8.
  static bool SaysFull(const std::string& record) {
    return record.size() > 1 && record[0] >= '0' && record[0] < '8' && record[1] == ',' &&
           (record.find("swiotlb buffer is full") != std::string::npos ||
            record.find("Out of SW-IOMMU space") != std::string::npos);
  }

  const char* Drain(std::string& text) const {
    const char* state = "read";
    char record[8192];
    // Bounded, since a kernel can log faster than this reads.
    for (int reads = 0; reads < 100'000; ++reads) {
      const ssize_t size = read(file_, record, sizeof record);
      if (size > 0) {
        text.append(record, static_cast<size_t>(size));
      } else if (size == 0) {
        // The real device has no end. A container may have /dev/null in its place.
        struct stat kind{};
        return fstat(file_, &kind) == 0 && S_ISREG(kind.st_mode) ? state : "unreadable";
      } else if (errno == EPIPE) {
        state = "overrun";
      } else {
        return errno == EAGAIN ? state : "unreadable";
      }
    }
    return "overrun";
  }

  int file_;
};

}  // namespace teecost
