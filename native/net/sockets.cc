#include "net/sockets.h"

#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstring>

namespace teecost {
namespace {

constexpr int kOn = 1;
// Linux 4.14 keeps a backlog in 16 bits. It also cuts it down to net.core.somaxconn.
constexpr int kBacklog = 65535;

bool IsAbandoned(const Endpoint& endpoint) {
  struct stat status;
  if (lstat(endpoint.Service().c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
  const Descriptor probe = OpenSocket(endpoint, SOCK_NONBLOCK);
  return connect(*probe, endpoint.Raw(), endpoint.size) != 0 && errno == ECONNREFUSED;
}

std::string Remedy(int error) {
  switch (error) {
    case EADDRINUSE:
      return " (end what is there, or choose another address)";
    case EADDRNOTAVAIL:
      return " (use an address of this machine, and see that its interface is up)";
    case EAFNOSUPPORT:
      return " (load the kernel's module for this kind of socket)";
    default:
      return "";
  }
}

}  // namespace

Descriptor OpenSocket(const Endpoint& endpoint, int flags) {
  Descriptor opened(socket(endpoint.Family(), SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (opened && endpoint.IsTcp()) setsockopt(*opened, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof kOn);
  return opened;
}

Descriptor Connect(const Endpoint& peer) {
  const std::string failure = "cannot connect to " + peer.Text();
  Descriptor opened = OpenSocket(peer);
  if (!opened || connect(*opened, peer.Raw(), peer.size) != 0) ThrowErrno(failure);
  return opened;
}

Descriptor Bind(const Endpoint& endpoint, int flags) {
  if (endpoint.Family() == AF_UNIX && IsAbandoned(endpoint)) unlink(endpoint.Service().c_str());
  Descriptor opened = OpenSocket(endpoint, flags);
  if (opened && endpoint.IsTcp()) setsockopt(*opened, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof kOn);
  if (!opened || bind(*opened, endpoint.Raw(), endpoint.size) != 0) return Descriptor();
  return opened;
}

Listener::Listener(const Endpoint& endpoint, int flags) : socket_(Bind(endpoint, flags)) {
  if (!socket_ || listen(*socket_, kBacklog) != 0) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            "cannot listen on " + endpoint.Text() + Remedy(error));
  }
  if (endpoint.Family() == AF_UNIX) file_ = endpoint.Service();
}

Listener::~Listener() {
  if (!file_.empty()) unlink(file_.c_str());
}

void UsePlainCongestionControl(int socket, const Endpoint& endpoint) {
  const std::string text = endpoint.Text(), reno = "reno";  // which every Linux has and allows
  if (!text.starts_with("tcp:127.") && !text.starts_with("tcp:[::1]:")) return;
  setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, reno.data(), static_cast<socklen_t>(reno.size()));
}

void BringLoopbackUp() {
  const Descriptor any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::strcpy(request.ifr_name, "lo");
  if (ioctl(*any, SIOCGIFFLAGS, &request) != 0) ThrowErrno("cannot find the loopback interface");
  if (request.ifr_flags & IFF_UP) return;
  request.ifr_flags |= IFF_UP;
  if (ioctl(*any, SIOCSIFFLAGS, &request) != 0)
    ThrowErrno("cannot bring loopback up (run as root)");
}

void RaiseDescriptorLimit() {
  rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace teecost
