#include "netbench/wire.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <random>
#include <stdexcept>

#include "common/clock.h"

namespace teecost {
namespace {

constexpr timeval kPatience{60, 0};
// Small writes would otherwise spend much of their time on the clock.
constexpr uint32_t kBytesBetweenLooks = 16 << 10;

}  // namespace

bool Request::IsValid() const {
  return magic == kMagic && mode <= kFromServer && milliseconds <= kMostMilliseconds &&
         std::min(bytes, request_bytes) > 0 && std::max(bytes, request_bytes) <= kMostBytes;
}

Pattern::Pattern(size_t longest) : bytes_(kPeriod + longest) {
  std::minstd_rand random;
  for (size_t i = 0; i < kPeriod; ++i) bytes_[i] = static_cast<char>(random() >> 8);
  for (size_t i = kPeriod; i < bytes_.size(); i += kPeriod) {
    std::copy_n(bytes_.data(), std::min(kPeriod, bytes_.size() - i), &bytes_[i]);
  }
}

std::span<const char> Pattern::At(uint64_t place, size_t size) const {
  return {&bytes_[place % kPeriod], size};
}

void Pattern::Check(uint64_t place, std::span<const char> bytes, bool all) const {
  const auto right = At(place, bytes.size());
  const size_t edge = all ? bytes.size() : std::min<size_t>(bytes.size(), 8);
  if (!std::ranges::equal(bytes.first(edge), right.first(edge)) ||
      (!all && !std::ranges::equal(bytes.last(edge), right.last(edge)))) {
    throw std::runtime_error("the bytes that arrived are not those that were sent");
  }
}

Stream::Stream(Descriptor socket) : socket_(std::move(socket)) {
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(*socket_, SOL_SOCKET, option, &kPatience, sizeof kPatience);
  }
}

Stream::Stream(const Endpoint& server, const Request& request) : Stream(Connect(server)) {
  Request copy = request;
  Send(BytesOf(copy));
  if (char agreed = 0; !ReceiveIfAny(BytesOf(agreed)) || agreed != '+') {
    throw std::runtime_error("no `teecost-net serve` of this version answers at " + server.Text());
  }
  Follow(request);
}

void Stream::Follow(const Request& request) {
  flags_ = request.busy_poll ? MSG_DONTWAIT : 0;
  // As iperf3 does, a stream lets TCP gather small writes. The other families refuse this.
  const int at_once = request.mode == Request::kRoundTrips;
  setsockopt(*socket_, IPPROTO_TCP, TCP_NODELAY, &at_once, sizeof at_once);
}

void Stream::Send(std::span<const char> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(*socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) ThrowErrno(errno == EAGAIN ? "the peer reads nothing" : "cannot send");
    bytes = bytes.subspan(static_cast<size_t>(sent));
  }
}

size_t Stream::ReceiveSome(std::span<char> room) {
  // A few seconds of spinning, and then it waits as usual, so that a silent peer is noticed.
  for (int tries = 0;; ++tries) {
    const int flags = tries < 10'000'000 ? flags_ : 0;
    const ssize_t got = recv(*socket_, room.data(), room.size(), flags);
    if (got >= 0) return static_cast<size_t>(got);
    if (errno == EINTR || (errno == EAGAIN && flags)) continue;
    ThrowErrno(errno == EAGAIN ? "the peer sends nothing" : "cannot receive");
  }
}

bool Stream::ReceiveIfAny(std::span<char> room) {
  const size_t got = ReceiveSome(room);
  if (got > 0) Receive(room.subspan(got));
  return got > 0;
}

void Stream::Receive(std::span<char> room) {
  while (!room.empty()) {
    const size_t got = ReceiveSome(room);
    if (got == 0) throw std::runtime_error("the peer closed the connection too early");
    room = room.subspan(got);
  }
}

void Stream::EndSending() { shutdown(*socket_, SHUT_WR); }

uint64_t Flood(Stream& stream, const Request& request) {
  const Pattern pattern(request.bytes);
  const auto end = Clock::now() + std::chrono::milliseconds(request.milliseconds);
  uint64_t sent = 0;
  do {
    for (const uint64_t look = sent + kBytesBetweenLooks; sent < look; sent += request.bytes) {
      stream.Send(pattern.At(sent, request.bytes));
    }
  } while (Clock::now() < end);
  stream.EndSending();
  return sent;
}

uint64_t Drain(Stream& stream, const Request& request) {
  const Pattern pattern(request.bytes);
  std::vector<char> room(request.bytes);
  uint64_t received = 0;
  while (const size_t got = stream.ReceiveSome(room)) {
    pattern.Check(received, {room.data(), got}, request.check);
    received += got;
  }
  return received;
}

}  // namespace teecost
