#include "agent/frames.h"

#include <cstdint>
#include <stdexcept>

#include "net/descriptor.h"

namespace teecost {
namespace {

// Above the longest word that Linux gives a program.
constexpr uint32_t kLongest = 1 << 20;

bool ReadAll(int socket, void* place, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t got = read(socket, static_cast<char*>(place) + done, size - done);
    if (got <= 0) return false;
    done += static_cast<size_t>(got);
  }
  return true;
}

}  // namespace

void WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0) ThrowErrno("cannot write");
    bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void Send(int socket, Frame::Kind kind, std::string_view text) {
  const auto size = static_cast<uint32_t>(text.size());
  std::string frame(1, kind);
  WriteAll(socket, frame.append(reinterpret_cast<const char*>(&size), sizeof size).append(text));
}

std::optional<Frame> Receive(int socket) {
  Frame frame{};
  uint32_t size = 0;
  if (!ReadAll(socket, &frame.kind, 1) || !ReadAll(socket, &size, sizeof size)) return {};
  if (size > kLongest) throw std::runtime_error("the peer is no teecost-agent");
  frame.text.resize(size);
  if (!ReadAll(socket, frame.text.data(), size)) return {};
  return frame;
}

}  // namespace teecost
