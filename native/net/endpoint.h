// One end of a stream: tcp:HOST:PORT, unix:PATH or vsock:CID:PORT.
#pragma once

#include <sys/socket.h>

#include <string>

namespace teecost {

struct Endpoint {
  // Throws UsageError, and opens no socket. HOST is an IPv4 address, an IPv6 address in brackets,
  // or localhost: a static program cannot rely on the system's resolver. CID may be `any`.
  static Endpoint Parse(const std::string& text);
  // Where a socket is bound, which tells the port that the kernel chose for 0.
  static Endpoint Of(int socket);

  std::string Text() const;
  // The port or the path, which a listener shares with the connections that it accepts.
  std::string Service() const;
  int Family() const { return storage.ss_family; }
  bool IsTcp() const { return Family() == AF_INET || Family() == AF_INET6; }
  // Whether it names one peer: the CID `any` and the port 0 are for listening.
  bool IsPeer() const;
  // Whether a connect to `peer` is sure to come to one who listens here.
  bool Receives(const Endpoint& peer) const;
  const sockaddr* Raw() const { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t size = 0;
};

}  // namespace teecost
