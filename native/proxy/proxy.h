// Relays each connection that comes to one address to another.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "net/sockets.h"

namespace teecost {

struct ProxySettings {
  Endpoint listen, connect;
  unsigned threads = 1;
  // Further clients wait in the backlog, as they do when there are no more descriptors.
  unsigned connections = 10000;
  // How long a connect is tried again while the backend's backlog is full.
  std::chrono::milliseconds retry{2000};
  // After one end was reset, how long the other may take none of what was sent before.
  std::chrono::milliseconds linger{10000};
  // After Stop, how long open connections have to finish.
  std::chrono::milliseconds drain{2000};
  // How long after its last event a thread keeps looking for the next, and does not sleep.
  std::chrono::microseconds busy_poll{0};
};

class Proxy {
 public:
  // It listens once this returns.
  explicit Proxy(const ProxySettings& settings);
  ~Proxy();

  Endpoint Where() const { return where_; }
  // Returns after Stop, with every connection closed.
  void Run();
  // Safe in a signal handler. A second call cuts the draining short.
  void Stop();

 private:
  class Loop;

  const ProxySettings settings_;
  std::optional<Listener> listener_;
  const Endpoint where_;
  const Descriptor stop_;
  std::atomic<unsigned> stops_ = 0, open_ = 0;
  // Until the first thread has seen a Stop, it may still deal a client to any other.
  std::atomic<bool> listening_ = true;
  std::vector<std::unique_ptr<Loop>> loops_;
};

}  // namespace teecost
