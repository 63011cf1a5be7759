#include "proxy/proxy.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <span>
#include <thread>
#include <unordered_set>

#include "proxy/connection.h"

namespace teecost {
namespace {

using namespace std::chrono_literals;

// There are ticks only while something waits for them. An idle proxy sleeps.
constexpr auto kTick = 5ms;
constexpr auto kBetweenComplaints = 5s;
// So that a flood of new clients does not hold up the open connections.
constexpr int kAcceptsAtOnce = 64;
// So many events at once are a load, and allow so many naps. A lone client never meets one.
constexpr int kLoaded = 8, kNaps = 32;
constexpr auto kNap = 20us;

}  // namespace

// One thread. The first also accepts, and deals the clients out in turn.
class Proxy::Loop {
 public:
  Loop(Proxy& proxy, bool accepts)
      : proxy_(proxy),
        settings_(proxy.settings_),
        shared_{Descriptor(epoll_create1(EPOLL_CLOEXEC)), settings_.connect, settings_.retry,
                settings_.linger},
        accepts_(accepts) {
    int ends[2];
    if (!shared_.epoll || pipe2(ends, O_NONBLOCK | O_CLOEXEC) != 0) ThrowErrno("cannot start");
    inbox_ = Descriptor(ends[0]);
    letterbox_ = Descriptor(ends[1]);
    Watch(*inbox_, kInbox, EPOLLIN);
    Watch(*proxy.stop_, kStop, EPOLLIN | EPOLLET);
    if (accepts) Watch(**proxy.listener_, kListener, EPOLLIN);
  }

  // Clients that were dealt to it as it ended.
  ~Loop() { Collect(); }

  void Run() {
    std::array<epoll_event, 256> events;
    prctl(PR_SET_TIMERSLACK, 1UL);  // else a nap would be 50 µs longer
    Clock::time_point busy_until;
    const bool polls = settings_.busy_poll > 0us;
    while (!Finished()) {
      const bool ticks = paused_ || stop_at_ || !ticking_.empty();
      const bool busy = polls && Clock::now() < busy_until;
      const int timeout = busy ? 0 : ticks ? static_cast<int>(kTick.count()) : -1;
      const int count = Wait(events, timeout);
      bool worked = false;
      for (const auto& event : std::span(events).first(static_cast<size_t>(std::max(count, 0)))) {
        Handle(event);
        // Not the listener, which is looked at with each tick while clients have to wait.
        worked |= event.data.u64 != kListener;
      }
      if (polls && worked) busy_until = Clock::now() + settings_.busy_poll;
      if (ticks) Tick();
      // Only now, since a later event of the same batch may point to one of them.
      for (Connection* connection : over_) Close(*connection);
      over_.clear();
    }
    connections_.clear();
  }

 private:
  enum Tag : uint64_t { kListener, kInbox, kStop };

  void Watch(int descriptor, Tag tag, uint32_t events, int change = EPOLL_CTL_ADD) {
    epoll_event event{events, {.u64 = tag}};
    if (epoll_ctl(*shared_.epoll, change, descriptor, &event) != 0) ThrowErrno("cannot poll");
  }

  // Waking a sleeper costs its senders much. Under load, more is sure to come during a short nap.
  int Wait(std::span<epoll_event> events, int timeout) {
    const auto wait = [&](int milliseconds) {
      return epoll_wait(*shared_.epoll, events.data(), static_cast<int>(events.size()),
                        milliseconds);
    };
    if (timeout != 0 && naps_ > 0) {
      if (const int count = wait(0); count > 0) return Counted(count);
      --naps_;
      std::this_thread::sleep_for(kNap);
    }
    return Counted(wait(timeout));
  }

  int Counted(int events) {
    if (events >= kLoaded) naps_ = kNaps;
    return events;
  }

  bool Finished() const {
    if (!stop_at_) return false;
    return (!proxy_.listening_ && proxy_.open_ == 0) || proxy_.stops_ > 1 ||
           Clock::now() >= *stop_at_;
  }

  void Handle(const epoll_event& event) {
    switch (event.data.u64) {
      case kListener:
        return Accept();
      case kInbox:
        return Collect();
      case kStop:
        if (!stop_at_) stop_at_ = Clock::now() + settings_.drain;
        if (!std::exchange(accepts_, false)) return;
        proxy_.listener_.reset();
        proxy_.listening_ = false;
        return;
    }
    auto& end = *static_cast<Connection::End*>(event.data.ptr);
    if (end.owner->Over()) return;
    end.owner->OnEvent(end, event.events);
    Note(*end.owner);
  }

  void Accept() {
    for (int count = 0; accepts_ && count < kAcceptsAtOnce; ++count) {
      if (proxy_.open_ >= settings_.connections) return Pause(true);
      // First, so that a client is accepted only if it can be served.
      if (!spare_) spare_ = OpenSocket(settings_.connect, SOCK_NONBLOCK);
      const int client =
          spare_ ? accept4(**proxy_.listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
      if (client < 0) {
        if (errno == EAGAIN) return;
        if (errno == ECONNABORTED) continue;
        Complain(errno == EMFILE ? "clients wait; raise ulimit -n" : "clients wait", errno);
        return Pause(true);
      }
      ++proxy_.open_;
      const int both[] = {client, spare_.Release()};
      Loop& next = *proxy_.loops_[turn_++ % proxy_.loops_.size()];
      if (&next == this || write(*next.letterbox_, both, sizeof both) < 0) Open(both);
    }
  }

  void Pause(bool paused) {
    if (std::exchange(paused_, paused) == paused || !accepts_) return;
    Watch(**proxy_.listener_, kListener, paused ? 0 : uint32_t{EPOLLIN}, EPOLL_CTL_MOD);
  }

  void Collect() {
    for (int both[2]; read(*inbox_, both, sizeof both) == sizeof both;) Open(both);
  }

  void Open(const int (&both)[2]) {
    Connection& added =
        connections_.emplace_front(shared_, Descriptor(both[0]), Descriptor(both[1]));
    added.place = connections_.begin();
    Note(added);
  }

  void Note(Connection& connection) {
    if (connection.Over()) over_.push_back(&connection);
    if (connection.WantsTicks()) ticking_.insert(&connection);
  }

  void Tick() {
    const auto now = Clock::now();
    if (now < next_tick_) return;
    next_tick_ = now + kTick;
    Pause(false);
    std::erase_if(ticking_, [&](Connection* connection) {
      if (connection->Over()) return true;
      connection->OnTick(now);
      if (connection->Over()) over_.push_back(connection);
      return !connection->WantsTicks();
    });
  }

  void Close(Connection& connection) {
    if (const int error = connection.Refusal()) {
      Complain("cannot connect to " + settings_.connect.Text(), error);
    }
    ticking_.erase(&connection);
    connections_.erase(connection.place);
    --proxy_.open_;
    Pause(false);
  }

  void Complain(const std::string& what, int error) {
    if (Clock::now() < quiet_until_) return;
    quiet_until_ = Clock::now() + kBetweenComplaints;
    std::fprintf(stderr, "teecost-proxy: %s: %s\n", what.c_str(), std::strerror(error));
  }

  Proxy& proxy_;
  const ProxySettings& settings_;
  Shared shared_;
  Descriptor inbox_, letterbox_, spare_;
  std::list<Connection> connections_;
  std::unordered_set<Connection*> ticking_;
  std::vector<Connection*> over_;
  bool accepts_, paused_ = false;
  size_t turn_ = 0;
  int naps_ = 0;
  Clock::time_point next_tick_, quiet_until_;
  std::optional<Clock::time_point> stop_at_;
};

Proxy::Proxy(const ProxySettings& settings)
    : settings_(settings),
      listener_(std::in_place, settings.listen, SOCK_NONBLOCK),
      where_(listener_->Where()),
      stop_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (!stop_ || !OpenSocket(settings.connect)) {
    ThrowErrno("cannot open a socket for " + settings.connect.Text());
  }
  UsePlainCongestionControl(**listener_, where_);
  while (loops_.size() < settings.threads) {
    loops_.push_back(std::make_unique<Loop>(*this, loops_.empty()));
  }
}

Proxy::~Proxy() = default;

void Proxy::Run() {
  std::vector<std::jthread> others;
  try {
    for (auto& loop : std::span(loops_).subspan(1)) others.emplace_back([&loop] { loop->Run(); });
    loops_.front()->Run();
  } catch (const std::exception& error) {
    // Or joining the threads that did start would never end.
    Stop();
    Stop();
    throw std::runtime_error(std::string("cannot go on (try fewer --threads): ") + error.what());
  }
}

void Proxy::Stop() {
  ++stops_;
  eventfd_write(*stop_, 1);
}

}  // namespace teecost
