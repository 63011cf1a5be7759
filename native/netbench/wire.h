// What the two ends of a network benchmark say to each other.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "net/sockets.h"

namespace teecost {

constexpr uint32_t kMostBytes = 16 << 20, kMostMilliseconds = 3'600'000;

// The client's first words. Both ends are little-endian. The server agrees with one byte.
struct Request {
  enum Mode : uint32_t { kPing, kRoundTrips, kToServer, kFromServer };
  static constexpr uint32_t kMagic = 0x314e4354;  // TCN1

  uint32_t magic = kMagic;
  Mode mode = kPing;
  // Of a reply, or of one write and read of a stream.
  uint32_t bytes = 1;
  uint32_t request_bytes = 1, milliseconds = 0;
  // Whether to spin on a socket, and not sleep; whether to compare every byte that arrives.
  uint32_t busy_poll = 0, check = 0;

  bool IsValid() const;
};

// Every stream and reply is a part of one endless sequence, so its place tells what a byte is.
class Pattern {
 public:
  explicit Pattern(size_t longest);
  std::span<const char> At(uint64_t place, size_t size) const;
  // Throws unless they are right. Unless `all`, only the two ends are compared.
  void Check(uint64_t place, std::span<const char> bytes, bool all) const;

 private:
  // A prime, so that a lost or doubled block shows, times the size of a cache line, so that the
  // copies stay aligned.
  static constexpr size_t kPeriod = 61 * 64;
  std::vector<char> bytes_;
};

// Its calls throw if the peer fails, or is silent for a minute.
class Stream {
 public:
  explicit Stream(Descriptor socket);
  // Connects, and waits for the server to agree.
  Stream(const Endpoint& server, const Request& request);

  // Sets it up as the request says.
  void Follow(const Request& request);
  void Send(std::span<const char> bytes);
  // 0 at the end.
  size_t ReceiveSome(std::span<char> room);
  // False if the stream ends before the first byte.
  bool ReceiveIfAny(std::span<char> room);
  void Receive(std::span<char> room);
  void EndSending();

 private:
  Descriptor socket_;
  int flags_ = 0;
};

template <class T>
std::span<char> BytesOf(T& value) {
  return {reinterpret_cast<char*>(&value), sizeof value};
}

// Each gives the number of bytes. The first sends whole blocks until the time is over.
uint64_t Flood(Stream& stream, const Request& request);
uint64_t Drain(Stream& stream, const Request& request);

}  // namespace teecost
