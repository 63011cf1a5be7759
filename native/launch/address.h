// Names in the abstract socket namespace. All users of a machine share it, it leaves no file, and
// the kernel frees a name when its process dies.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string>

namespace teecost {

// `call` is bind or connect.
template <class Call>
bool AtName(Call call, int socket, const std::string& name) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), size) == 0;
}

inline int NewSocket() { return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0); }

constexpr char kHostLock[] = "teecost-host";
constexpr size_t kOwnerLength = 1000;

// Each side tells the other who it is.
inline std::string Exchange(int peer, const std::string& owner) {
  const timeval patience{2, 0};
  setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  send(peer, owner.data(), owner.size(), MSG_NOSIGNAL);
  char other[1024];
  const ssize_t size = recv(peer, other, sizeof other, 0);
  return size > 0 ? std::string(other, static_cast<size_t>(size)) : "";
}

}  // namespace teecost
