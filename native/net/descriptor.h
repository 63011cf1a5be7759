// A file descriptor that closes itself.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace teecost {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    const int error = errno;  // often that of the call whose failure ends this
    if (number_ >= 0) close(number_);
    errno = error;
  }

  explicit operator bool() const { return number_ >= 0; }
  int operator*() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Throws errno, after words such as "cannot listen on ...".
[[noreturn]] inline void ThrowErrno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace teecost
