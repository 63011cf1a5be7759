// Preloaded into a server, this library makes it accept VSOCK connections as if they were TCP.
//
// TEECOST_ACCEPT=6379=vsock:any:6379 gives a TCP port, and the address that takes its place. When
// the server binds that port, its socket is exchanged. From then on it reads and writes as ever,
// with none of this code in between. The other functions here only answer questions about the
// socket as TCP would. They know our sockets by their address, so fork and dup need no care.
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/options.h"
#include "net/sockets.h"

// Finds the C library's own function, which this library hides.
#define REAL(name)                                                                       \
  [] {                                                                                   \
    static const auto real = reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name)); \
    return real;                                                                         \
  }()

namespace teecost {
namespace {

struct Exchange {
  // In network byte order.
  uint16_t port = 0;
  Endpoint door;
};

// It is plain data, so it stays valid while the server's own destructors run.
constinit Exchange exchange;
// The family that the server asked for when it bound the port.
constinit std::atomic<sa_family_t> bound_family = AF_UNSPEC;

[[gnu::constructor]] void ReadSetting() try {
  const char* const given = std::getenv("TEECOST_ACCEPT");
  const std::string text = given ? given : "";
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  if (error != std::errc() || port == 0 || *end != '=') {
    throw UsageError("set TEECOST_ACCEPT to PORT=ADDRESS, as in 6379=vsock:any:6379.");
  }
  exchange = {htons(port), Endpoint::Parse(end + 1)};
  if (exchange.door.IsTcp()) throw UsageError("the ADDRESS has to begin with vsock: or unix:.");
} catch (const std::exception& error) {
  std::fprintf(stderr, "teecost-accept: %s\n", error.what());
  _exit(2);
}

// An accepted socket has the address of its listener, but for the CID, which `any` leaves open.
bool IsOurs(int socket) {
  const int error = errno;
  Endpoint own;
  own.size = sizeof own.storage;
  const bool ours =
      REAL(getsockname)(socket, reinterpret_cast<sockaddr*>(&own.storage), &own.size) == 0 &&
      own.Family() == exchange.door.Family() && own.Service() == exchange.door.Service();
  errno = error;
  return ours;
}

bool BindsThePort(int socket, const sockaddr* address, socklen_t size) {
  if (!address || size < sizeof(sockaddr_in)) return false;
  sockaddr_in four;  // IPv6 has its port at the same place
  std::memcpy(&four, address, sizeof four);
  int type = 0;
  socklen_t length = sizeof type;
  return (four.sin_family == AF_INET || four.sin_family == AF_INET6) &&
         four.sin_port == exchange.port &&
         REAL(getsockopt)(socket, SOL_SOCKET, SO_TYPE, &type, &length) == 0 && type == SOCK_STREAM;
}

// Both ends appear to be on the loopback, as they do behind a proxy. `room` is the buffer's size.
void GiveLoopback(sockaddr* address, socklen_t room, socklen_t* size) {
  sockaddr_in four{};
  four.sin_family = AF_INET;
  four.sin_port = exchange.port;
  four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  sockaddr_in6 six{};
  six.sin6_family = AF_INET6;
  six.sin6_port = exchange.port;
  six.sin6_addr = in6addr_loopback;
  const bool is_six = bound_family == AF_INET6;
  *size = is_six ? sizeof six : sizeof four;
  std::memcpy(address, is_six ? static_cast<void*>(&six) : &four, std::min(room, *size));
}

// `call` asks the kernel for an address of `socket`, or of a connection that it accepts.
int WithAddress(int socket, sockaddr* address, socklen_t* size, const auto& call) {
  const socklen_t room = address && size ? *size : 0;
  const int result = call();
  if (result >= 0 && address && size && IsOurs(socket)) GiveLoopback(address, room, size);
  return result;
}

// VSOCK refuses options such as TCP_NODELAY, and has no use for them. Some servers would give up.
bool IsTcpOptionOfOurs(int socket, int level) {
  return (level == IPPROTO_TCP || level == IPPROTO_IP || level == IPPROTO_IPV6) && IsOurs(socket);
}

}  // namespace
}  // namespace teecost

using namespace teecost;

#pragma GCC visibility push(default)
extern "C" {

int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  if (!BindsThePort(socket, address, size)) return REAL(bind)(socket, address, size);
  const bool waits = !(fcntl(socket, F_GETFL) & O_NONBLOCK);
  const Descriptor other = Bind(exchange.door, waits ? 0 : SOCK_NONBLOCK);
  if (!other) {
    // A server may bind the port on several addresses. The first has the door, and the rest TCP.
    if (errno == EADDRINUSE && bound_family != AF_UNSPEC) return REAL(bind)(socket, address, size);
    const int error = errno;
    std::fprintf(stderr, "teecost-accept: cannot listen on %s: %s\n", exchange.door.Text().c_str(),
                 std::strerror(error));
    errno = error;
    return -1;
  }
  bound_family = address->sa_family;
  return dup3(*other, socket, fcntl(socket, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0) < 0 ? -1 : 0;
}

int accept(int socket, sockaddr* address, socklen_t* size) {
  return WithAddress(socket, address, size, [&] { return REAL(accept)(socket, address, size); });
}

int accept4(int socket, sockaddr* address, socklen_t* size, int flags) {
  return WithAddress(socket, address, size,
                     [&] { return REAL(accept4)(socket, address, size, flags); });
}

int getsockname(int socket, sockaddr* address, socklen_t* size) noexcept {
  return WithAddress(socket, address, size,
                     [&] { return REAL(getsockname)(socket, address, size); });
}

int getpeername(int socket, sockaddr* address, socklen_t* size) noexcept {
  return WithAddress(socket, address, size,
                     [&] { return REAL(getpeername)(socket, address, size); });
}

int setsockopt(int socket, int level, int name, const void* value, socklen_t size) noexcept {
  if (IsTcpOptionOfOurs(socket, level)) return 0;
  return REAL(setsockopt)(socket, level, name, value, size);
}

int getsockopt(int socket, int level, int name, void* value, socklen_t* size) noexcept {
  if (!value || !size || !IsTcpOptionOfOurs(socket, level)) {
    return REAL(getsockopt)(socket, level, name, value, size);
  }
  std::memset(value, 0, *size);
  return 0;
}
}
#pragma GCC visibility pop
