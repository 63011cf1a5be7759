#include "net/endpoint.h"

#include <arpa/inet.h>
#include <linux/vm_sockets.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <charconv>
#include <cstdint>
#include <cstring>

#include "common/options.h"
#include "net/descriptor.h"

namespace teecost {
namespace {

template <class Address>
Endpoint From(const Address& address) {
  Endpoint endpoint;
  std::memcpy(&endpoint.storage, &address, sizeof address);
  endpoint.size = sizeof address;
  return endpoint;
}

template <class Address>
Address As(const Endpoint& endpoint) {
  Address address;
  std::memcpy(&address, &endpoint.storage, sizeof address);
  return address;
}

uint32_t Number(const std::string& what, const std::string& text, uint32_t max) {
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value > max) {
    throw UsageError("its " + what + " has to be a number from 0 to " + std::to_string(max) + ".");
  }
  return value;
}

Endpoint Tcp(const std::string& host, const std::string& port_text) {
  const uint16_t port = htons(static_cast<uint16_t>(Number("port", port_text, UINT16_MAX)));
  sockaddr_in four{};
  four.sin_family = AF_INET;
  four.sin_port = port;
  if (inet_pton(AF_INET, host == "localhost" ? "127.0.0.1" : host.c_str(), &four.sin_addr) == 1) {
    return From(four);
  }
  sockaddr_in6 six{};
  six.sin6_family = AF_INET6;
  six.sin6_port = port;
  if (host.starts_with('[') && host.ends_with(']') &&
      inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &six.sin6_addr) == 1) {
    return From(six);
  }
  throw UsageError("give its host as localhost, or in numbers as in 127.0.0.1 or [::1].");
}

Endpoint Unix(const std::string& path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    throw UsageError("its path has to have 1 to " + std::to_string(sizeof address.sun_path - 1) +
                     " bytes. A relative one may be shorter.");
  }
  path.copy(address.sun_path, path.size());
  return From(address);
}

Endpoint Vsock(const std::string& cid, const std::string& port) {
  sockaddr_vm address{};
  address.svm_family = AF_VSOCK;
  address.svm_cid = cid == "any" ? VMADDR_CID_ANY : Number("CID, if not any,", cid, UINT32_MAX);
  address.svm_port = Number("port", port, UINT32_MAX - 1);
  return From(address);
}

}  // namespace

Endpoint Endpoint::Parse(const std::string& text) try {
  const size_t first = text.find(':'), last = text.rfind(':');
  if (text.starts_with("unix:")) return Unix(text.substr(first + 1));
  if (first != last) {
    const std::string middle = text.substr(first + 1, last - first - 1);
    if (text.starts_with("tcp:")) return Tcp(middle, text.substr(last + 1));
    if (text.starts_with("vsock:")) return Vsock(middle, text.substr(last + 1));
  }
  throw UsageError("write tcp:HOST:PORT, unix:PATH or vsock:CID:PORT.");
} catch (const UsageError& error) {
  throw UsageError("'" + text + "' is no address: " + error.what());
}

Endpoint Endpoint::Of(int socket) {
  Endpoint endpoint;
  endpoint.size = sizeof endpoint.storage;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&endpoint.storage), &endpoint.size) != 0) {
    ThrowErrno("cannot tell a socket's address");
  }
  return endpoint;
}

bool Endpoint::IsPeer() const {
  if (Family() == AF_VSOCK) return As<sockaddr_vm>(*this).svm_cid != VMADDR_CID_ANY;
  return !IsTcp() || As<sockaddr_in>(*this).sin_port != 0;  // at the same place in IPv6
}

std::string Endpoint::Service() const {
  const std::string text = Text();
  return text.substr((Family() == AF_UNIX ? text.find(':') : text.rfind(':')) + 1);
}

bool Endpoint::Receives(const Endpoint& peer) const {
  const std::string own = Text(), other = peer.Text();
  if (own == other) return true;
  if (Service() != peer.Service()) return false;
  return (own.starts_with("tcp:0.0.0.0:") && other.starts_with("tcp:127.")) ||
         (own.starts_with("tcp:[::]:") && other.starts_with("tcp:[::1]:"));
}

std::string Endpoint::Text() const {
  char host[INET6_ADDRSTRLEN];
  if (Family() == AF_INET) {
    const auto address = As<sockaddr_in>(*this);
    inet_ntop(AF_INET, &address.sin_addr, host, sizeof host);
    return std::string("tcp:") + host + ':' + std::to_string(ntohs(address.sin_port));
  }
  if (Family() == AF_INET6) {
    const auto address = As<sockaddr_in6>(*this);
    inet_ntop(AF_INET6, &address.sin6_addr, host, sizeof host);
    return std::string("tcp:[") + host + "]:" + std::to_string(ntohs(address.sin6_port));
  }
  if (Family() == AF_UNIX) return std::string("unix:") + As<sockaddr_un>(*this).sun_path;
  const auto address = As<sockaddr_vm>(*this);
  const std::string cid = IsPeer() ? std::to_string(address.svm_cid) : "any";
  return "vsock:" + cid + ':' + std::to_string(address.svm_port);
}

}  // namespace teecost
