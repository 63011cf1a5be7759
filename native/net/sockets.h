// Stream sockets of any family, set up alike. Nothing here needs more than Linux 4.14.
#pragma once

#include <string>

#include "net/descriptor.h"
#include "net/endpoint.h"

namespace teecost {

// Empty, with errno set, if there is none to be had. `flags` may be SOCK_NONBLOCK. TCP sends at
// once, without Nagle's algorithm.
Descriptor OpenSocket(const Endpoint& endpoint, int flags = 0);

// Blocks, and throws if the peer cannot be reached.
Descriptor Connect(const Endpoint& peer);

// As OpenSocket, and bound. It takes over the file of a Unix socket on which nobody listens.
Descriptor Bind(const Endpoint& endpoint, int flags = 0);

// Has the longest backlog that the kernel allows, since VSOCK resets what does not fit in it.
// Its connections inherit the settings of OpenSocket. It removes the file of its Unix socket.
class Listener {
 public:
  explicit Listener(const Endpoint& endpoint, int flags = 0);
  Listener(const Listener&) = delete;
  ~Listener();

  int operator*() const { return *socket_; }
  Endpoint Where() const { return Endpoint::Of(*socket_); }

 private:
  Descriptor socket_;
  std::string file_;
};

// Loopback has no congestion, and a default such as BBR would still pace it. Call this before
// connecting, or on a listener. It does nothing for other addresses.
void UsePlainCongestionControl(int socket, const Endpoint& endpoint);

// An enclave starts with its loopback down.
void BringLoopbackUp();

// To the hard limit.
void RaiseDescriptorLimit();

}  // namespace teecost
