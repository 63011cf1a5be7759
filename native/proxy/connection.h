// A client and its backend: what is read from one is written to the other.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <vector>

#include "common/clock.h"
#include "net/descriptor.h"
#include "net/endpoint.h"

namespace teecost {

// What the connections of one thread share.
struct Shared {
  // One read. Larger ones take fewer calls, until they no longer fit in the L2 cache.
  static constexpr size_t kBlock = 256 << 10;
  // Once slow readers make a thread hold this much, its reads shrink to kSmallBlock.
  static constexpr size_t kHeld = 32 << 20, kSmallBlock = 4 << 10;

  Descriptor epoll;
  Endpoint backend;
  std::chrono::milliseconds retry, linger;
  std::vector<char> block = std::vector<char>(kBlock);
  size_t held = 0;
};

// Epoll is level-triggered, and each event gets one read. That is fair to all connections, and
// spends no call on learning that a socket is empty.
class Connection {
 public:
  struct End {
    Connection* owner;
    Descriptor socket;
    uint32_t watched = 0;
    // Bytes that it has not yet taken. While there are any, the other end is not read.
    std::vector<char> held = {};
    size_t taken = 0;
    uint64_t sent = 0;
    // It sends no more; it has been told that the other sends no more; it was reset.
    bool ended = false, shut = false, broken = false;
  };

  // `backend` is a socket that is not yet connected.
  Connection(Shared& shared, Descriptor client, Descriptor backend);
  Connection(const Connection&) = delete;
  // Resets both ends unless both streams are whole, so that nobody takes a part for the whole.
  ~Connection();

  void OnEvent(End& end, uint32_t events);
  void OnTick(Clock::time_point now);
  bool WantsTicks() const { return state_ == kWaiting || state_ == kFailing; }
  bool Over() const { return state_ == kWhole || state_ == kFailed; }
  // The errno with which the backend could not be reached, or 0.
  int Refusal() const { return refusal_; }

  // Its place in its thread's list.
  std::list<Connection>::iterator place;

 private:
  // kFailing: one end was reset, and what it sent before is on its way to the other.
  enum State { kConnecting, kWaiting, kRelaying, kFailing, kWhole, kFailed };
  // Between looks at what gives no event. They grow, since thousands may be waiting at once.
  static constexpr std::chrono::milliseconds kShortestPause{1}, kLongestPause{100};

  End& Other(const End& end) { return &end == &client_ ? backend_ : client_; }
  void Dial();
  void Dialled(int error);
  void Read(End& from);
  size_t Write(End& to, const char* bytes, size_t size);
  void Flush(End& to);
  void Drop(End& end);
  void Break(End& end);
  void Settle();
  void Postpone(Clock::time_point now);
  void Watch(End& end, uint32_t events);

  Shared& shared_;
  End client_, backend_;
  State state_ = kConnecting;
  int refusal_ = 0;
  Clock::time_point deadline_, next_look_;
  std::chrono::milliseconds pause_ = kShortestPause;
  uint64_t delivered_ = 0;
};

}  // namespace teecost
