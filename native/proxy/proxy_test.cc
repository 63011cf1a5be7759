#include "proxy/proxy.h"

#include <dirent.h>
#include <gtest/gtest.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <cstring>
#include <functional>
#include <random>
#include <thread>

#include "common/clock.h"

namespace {
// Relaxed, so that they hide no race from the sanitizer.
std::atomic<long> wake_ups;
constexpr int kDescriptors = 1024;
// For each epoll descriptor, whether a thread waits on it with no timeout.
std::atomic<bool> awaited[kDescriptors];
constexpr auto kRelaxed = std::memory_order_relaxed;
}  // namespace

// Takes the place of the C library's, to count. A count does not depend on the machine's load.
extern "C" int epoll_wait(int epoll, epoll_event* events, int room, int timeout) {
  awaited[epoll % kDescriptors].store(timeout < 0, kRelaxed);
  const int count = epoll_pwait(epoll, events, room, timeout, nullptr);
  awaited[epoll % kDescriptors].store(false, kRelaxed);
  wake_ups.fetch_add(1, kRelaxed);
  return count;
}

namespace teecost {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

// Only a test that fails waits this long.
constexpr int kPatienceMs = 20'000;
constexpr std::chrono::milliseconds kPatience{kPatienceMs};
constexpr size_t kLongest = 1 << 20;

bool Eventually(const std::function<bool()>& holds) {
  for (const auto end = Clock::now() + kPatience; Clock::now() < end; sleep_for(1ms)) {
    if (holds()) return true;
  }
  return false;
}

int OpenDescriptors() {
  DIR* const folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder)) ++count;
  closedir(folder);
  return count;
}

bool Readable(int socket, int timeout = kPatienceMs) {
  pollfd one{socket, POLLIN, 0};
  return poll(&one, 1, timeout) == 1;
}

void Set(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

// With loopback's own sizes, the kernel would take megabytes before the proxy had to hold a byte.
void Narrow(int socket) {
  Set(socket, IPPROTO_TCP, TCP_MAXSEG, 1400);
  Set(socket, SOL_SOCKET, SO_RCVBUF, 32 << 10);
}

void Reset(Descriptor& socket) {
  const linger at_once{1, 0};
  setsockopt(*socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  socket = Descriptor();
}

bool Say(const Descriptor& socket, const std::string& text) {
  return send(*socket, text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
}

std::string Hear(const Descriptor& socket) {
  char bytes[64];
  if (!Readable(*socket)) return "(silence)";
  const ssize_t got = recv(*socket, bytes, sizeof bytes, 0);
  return got > 0 ? std::string(bytes, static_cast<size_t>(got)) : got == 0 ? "(end)" : "(reset)";
}

// Each stream is a stretch of this, from a place of its own.
const char* Noise() {
  static std::vector<uint64_t> words;
  if (words.empty()) {
    for (std::mt19937_64 random(1); words.size() < 2 * kLongest / 8;) words.push_back(random());
  }
  return reinterpret_cast<const char*>(words.data());
}

// One end of a conversation.
struct Talker {
  // kAfterReading sends only once the other has ended. kReset waits until its bytes have left it.
  enum Manner { kHalfClose, kAfterReading, kStayOpen, kReset, kAbort };

  // Does a little, and tells whether that changed anything.
  bool Step(const Talker& other, std::mt19937& random) {
    if (!socket) return false;
    const size_t some = 1 + random() % (size_t{1} << (8 + random() % 11));
    const bool reads = !ended && manner != kReset && random() % slowness == 0;
    if (reads && Read(other, some)) return true;
    if (finished || (manner == kAfterReading && !ended)) return false;
    if (sent < size) {
      const ssize_t count =
          send(*socket, bytes + sent, std::min(some, size - sent), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (count > 0) sent += static_cast<size_t>(count);
      if (count < 0 && errno != EAGAIN) reset = finished = true;
      return count > 0;
    }
    int unsent = 0;
    if (manner == kReset && tcp && ioctl(*socket, SIOCOUTQ, &unsent) == 0 && unsent) return false;
    if (manner >= kReset) {
      Reset(socket);
      ended = true;
    } else if (manner != kStayOpen) {
      shutdown(*socket, SHUT_WR);
    }
    return finished = true;
  }

  bool Read(const Talker& other, size_t room) {
    static char block[256 << 10];
    const ssize_t count = recv(*socket, block, room, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return false;
    reset |= count < 0;
    if (count <= 0) return ended = true;
    const auto length = static_cast<size_t>(count);
    garbled |= got + length > other.sent || std::memcmp(block, other.bytes + got, length) != 0;
    got += length;
    return true;
  }

  Descriptor socket;
  bool tcp;
  Manner manner = kHalfClose;
  const char* bytes = Noise();
  size_t size = 0, sent = 0, got = 0, slowness = 1;
  bool finished = false, ended = false, reset = false, garbled = false;
};

// The bits of the parameter: the client has TCP, the backend has TCP, there are three threads.
class Relay : public testing::TestWithParam<int> {
 protected:
  Relay() {
    settings_.listen = Place("front", front_tcp_);
    settings_.connect = backend_->Where();
    settings_.threads = GetParam() & 4 ? 3 : 1;
    settings_.retry = settings_.linger = settings_.drain = 10 * kPatience;
    Narrow(**backend_);
  }

  ~Relay() override {
    if (thread_.joinable()) {
      proxy_->Stop();
      proxy_->Stop();
      thread_.join();
    }
    proxy_.reset();
    backend_.reset();
    EXPECT_EQ(OpenDescriptors(), at_first_);
  }

  static Endpoint Place(const std::string& name, bool tcp) {
    const std::string file = "unix:/tmp/teecost-" + name + std::to_string(getpid());
    return Endpoint::Parse(tcp ? "tcp:localhost:0" : file);
  }

  void Start() {
    proxy_.emplace(settings_);
    at_start_ = OpenDescriptors();
    thread_ = std::thread([this] {
      proxy_->Run();
      returned_ = true;
    });
  }

  Descriptor Dial(Descriptor socket = Descriptor()) {
    const Endpoint front = proxy_->Where();
    if (!socket) socket = OpenSocket(front);
    Narrow(*socket);
    // The proxy may be so quick to reset it that this fails, which uses up the error.
    if (connect(*socket, front.Raw(), front.size) != 0) return Descriptor();
    return socket;
  }

  Descriptor Answer() {
    return Descriptor(Readable(**backend_) ? accept(**backend_, nullptr, nullptr) : -1);
  }

  // What a client sees of a failure. A Unix socket cannot be reset.
  std::string Failure() const { return front_tcp_ ? "(reset)" : "(end)"; }

  // Every thread sleeps with no timeout, and stays so.
  bool Sleeps() {
    return Eventually([&] {
      const long before = wake_ups;
      sleep_for(3ms);
      unsigned sleepers = 0;
      // One that only waits for a CPU has an event ready.
      for (int epoll = 0; epoll < kDescriptors; ++epoll) {
        sleepers += awaited[epoll] && !Readable(epoll, 0);
      }
      return sleepers == settings_.threads && wake_ups == before;
    });
  }

  // It wakes for its ticks of 5 ms, and for no more than one event after each.
  bool OnlyTicks() {
    return Eventually([&] {
      const long before = wake_ups;
      sleep_for(30ms);
      const long count = wake_ups - before;
      return count >= 3 && count <= 16 * settings_.threads;
    });
  }

  // It may keep one socket ready for the next client.
  bool HoldsNothing() {
    return Eventually([&] { return OpenDescriptors() <= at_start_ + 1; }) && Sleeps();
  }

  // Sends until the proxy takes no more.
  size_t Clog(const Descriptor& socket) {
    Set(*socket, SOL_SOCKET, SO_SNDBUF, 32 << 10);
    size_t sent = 0;
    for (int refusals = 0; refusals < 2 && sent < kLongest * 16;) {
      const size_t at = sent % kLongest;
      const ssize_t count = send(*socket, Noise() + at, kLongest - at, MSG_NOSIGNAL | MSG_DONTWAIT);
      refusals = count > 0 ? 0 : refusals + 1;
      sent += count > 0 ? static_cast<size_t>(count) : 0;
      if (refusals == 1) Sleeps();
    }
    return sent;
  }

  // Each client's first words reach the backend, whose answer reaches that client.
  void ExpectAllServed(std::vector<Descriptor> clients) {
    for (size_t index = 0; index < clients.size(); ++index) {
      ASSERT_TRUE(Say(clients[index], std::to_string(index)));
    }
    for (size_t count = 0; count < clients.size(); ++count) {
      const Descriptor server = Answer();
      ASSERT_TRUE(server);
      const auto client = std::move(clients.at(std::stoul(Hear(server))));
      ASSERT_TRUE(Say(server, "yours") && Hear(client) == "yours");
    }
    EXPECT_TRUE(HoldsNothing());
  }

  const int at_first_ = OpenDescriptors();
  const bool front_tcp_ = GetParam() & 1, back_tcp_ = GetParam() & 2;
  std::optional<Listener> backend_{std::in_place, Place("back", back_tcp_)};
  ProxySettings settings_;
  std::optional<Proxy> proxy_;
  std::thread thread_;
  std::atomic<bool> returned_ = false;
  int at_start_ = 0;
};

TEST_P(Relay, LosesAndReordersNothing) {
  Start();
  std::mt19937 random(static_cast<unsigned>(GetParam()));
  std::vector<Talker> talkers;  // in pairs
  const Talker::Manner manners[][2] = {{Talker::kHalfClose, Talker::kHalfClose},
                                       {Talker::kHalfClose, Talker::kAfterReading},
                                       {Talker::kStayOpen, Talker::kReset},
                                       {Talker::kStayOpen, Talker::kAbort}};
  for (size_t pair = 0; pair < 16; ++pair) {
    talkers.push_back({Dial(), front_tcp_});
    talkers.push_back({Answer(), back_tcp_});
    for (size_t side = 0; side < 2; ++side) {
      Talker& one = talkers[2 * pair + side];
      ASSERT_TRUE(one.socket);
      one.manner = manners[pair % 4][side ^ (pair / 4 % 2)];
      one.bytes += random() % kLongest;
      one.size = random() % (random() % 3 ? kLongest / 2 : random() % 2 ? 1000 : 2);
      one.slowness = random() % 2 ? 1 : 8;
    }
  }
  // Many of the proxy's sockets get so little room that what it holds goes out in several pieces.
  for (int socket = *talkers.front().socket; socket < *talkers.back().socket; ++socket) {
    bool ours = false;
    for (const Talker& one : talkers) ours |= *one.socket == socket;
    if (!ours && random() % 2) Set(socket, SOL_SOCKET, SO_SNDBUF, 8 << 10);
  }
  const auto deadline = Clock::now() + kPatience;
  for (bool done = false; !done;) {
    ASSERT_TRUE(Clock::now() < deadline);
    bool moved = false;
    done = true;
    for (size_t index = 0; index < talkers.size(); ++index) {
      moved |= talkers[index].Step(talkers[index ^ 1], random);
      done &= talkers[index].ended && talkers[index].finished;
    }
    if (!moved) sleep_for(100us);
  }
  for (size_t index = 0; index < talkers.size(); ++index) {
    const Talker &one = talkers[index], &other = talkers[index ^ 1];
    SCOPED_TRACE(index);
    EXPECT_FALSE(one.garbled);
    if (one.manner >= Talker::kReset) continue;
    EXPECT_TRUE(other.manner == Talker::kAbort || one.got == other.size) << one.got;
    EXPECT_TRUE(other.manner >= Talker::kReset ? one.reset || !one.tcp || !other.tcp : !one.reset);
  }
  talkers.clear();
  EXPECT_TRUE(HoldsNothing());
}

TEST_P(Relay, DeliversAReplyThatAResetFollowsAtOnce) {
  Start();
  for (int round = 0; round < 50; ++round) {
    const Descriptor client = Dial();
    Descriptor server = Answer();
    ASSERT_TRUE(Say(server, "too many clients"));
    Reset(server);
    ASSERT_EQ(Hear(client), "too many clients");
    ASSERT_EQ(Hear(client), back_tcp_ ? Failure() : "(end)");
  }
  EXPECT_TRUE(HoldsNothing());
}

TEST_P(Relay, SleepsWhileOpenOrHalfClosed) {
  Start();
  for (const bool client_first : {true, false}) {
    Descriptor first = Dial(), second = Answer();
    if (!client_first) std::swap(first, second);
    ASSERT_TRUE(Sleeps());
    shutdown(*first, SHUT_WR);
    ASSERT_EQ(Hear(second), "(end)");
    ASSERT_TRUE(Sleeps());
    // Both directions of one socket are now closed, and its bytes cannot go on.
    Clog(second);
    shutdown(*second, SHUT_WR);
    ASSERT_TRUE(Sleeps());
  }
  EXPECT_TRUE(HoldsNothing());
}

TEST_P(Relay, StopsReadingForOneWhoDoesNotReadAndServesTheOthers) {
  Start();
  const Descriptor client = Dial(), server = Answer();
  EXPECT_LT(Clog(client), 8 * kLongest);
  EXPECT_LT(Clog(server), 8 * kLongest);
  EXPECT_TRUE(Sleeps());
  const Descriptor next = Dial(), next_server = Answer();
  EXPECT_TRUE(Say(next, "hello") && Hear(next_server) == "hello");
}

TEST_P(Relay, GivesUpOnOneWhoTakesNothingAfterAReset) {
  settings_.linger = 50ms;
  Start();
  {
    Descriptor client = Dial(), server = Answer();
    Clog(server);
    Clog(client);  // which makes it a reset on a Unix socket too
    Reset(server);
    EXPECT_TRUE(Eventually([&] { return OpenDescriptors() <= at_start_ + 2; }));
  }
  EXPECT_TRUE(HoldsNothing());
}

TEST_P(Relay, WaitsCalmlyForOneWhoIsSlowAfterAReset) {
  Start();
  Descriptor client = Dial(), server = Answer();
  Clog(server);
  Clog(client);
  Reset(server);
  EXPECT_TRUE(OnlyTicks());
  Reset(client);
  EXPECT_TRUE(HoldsNothing());
}

TEST_P(Relay, OutlivesADeadBackend) {
  // Bound and not listening, so that nothing else gets the port.
  backend_.reset();
  Descriptor keeper = OpenSocket(settings_.connect);
  Set(*keeper, SOL_SOCKET, SO_REUSEADDR, 1);
  ASSERT_EQ(bind(*keeper, settings_.connect.Raw(), settings_.connect.size), 0);
  Start();
  for (int round = 0; round < 10; ++round) {
    const Descriptor client = Dial();
    ASSERT_TRUE(client ? Hear(client) == Failure() : errno == ECONNRESET);
  }
  EXPECT_TRUE(HoldsNothing());
  backend_.emplace(settings_.connect);
  const Descriptor client = Dial(), server = Answer();
  EXPECT_TRUE(Say(client, "back") && Hear(server) == "back");
}

// These hardly depend on the families, so each two settings meet only once.
class Admission : public Relay {};

TEST_P(Admission, MakesClientsBeyondTheLimitWait) {
  settings_.connections = 2;
  settings_.busy_poll = 10ms;  // longer than a tick
  Start();
  std::vector<Descriptor> held, waiting;
  for (int count = 0; count < 2; ++count) {
    held.push_back(Dial());
    held.push_back(Answer());
  }
  while (waiting.size() < 6) waiting.push_back(Dial());
  EXPECT_TRUE(OnlyTicks());
  EXPECT_FALSE(Readable(**backend_, 0));
  held.clear();
  ExpectAllServed(std::move(waiting));
}

TEST_P(Admission, MakesClientsWaitWhileThereAreNoDescriptors) {
  Start();
  ASSERT_TRUE(Sleeps());
  std::vector<Descriptor> clients;
  while (clients.size() < 6) clients.push_back(OpenSocket(proxy_->Where()));
  rlimit usual;
  getrlimit(RLIMIT_NOFILE, &usual);
  // None is left, or only one of the two that a client takes.
  const int next = *Descriptor(dup(*clients[0]));
  const rlimit low{static_cast<rlim_t>(next + front_tcp_), usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low);
  for (auto& client : clients) client = Dial(std::move(client));
  const bool calm = OnlyTicks(), reached = Readable(**backend_, 0);
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_TRUE(calm && !reached);
  ExpectAllServed(std::move(clients));
}

TEST_P(Admission, LetsOpenConnectionsFinishAfterStop) {
  Start();
  const Descriptor client = Dial(), server = Answer();
  proxy_->Stop();
  EXPECT_TRUE(OnlyTicks());
  EXPECT_TRUE(Eventually([&] { return !Dial(); }));
  EXPECT_TRUE(Say(client, "last") && Hear(server) == "last");
  shutdown(*client, SHUT_WR);
  EXPECT_TRUE(Hear(server) == "(end)" && Say(server, "bye") && Hear(client) == "bye");
  EXPECT_FALSE(returned_);
  shutdown(*server, SHUT_WR);
  EXPECT_EQ(Hear(client), "(end)");
  // One that came just before the listener closed.
  while (Readable(**backend_, 0)) Answer();
  EXPECT_TRUE(Eventually([&] { return returned_.load(); }));
}

TEST_P(Admission, ResetsWhatOutlastsTheDraining) {
  settings_.drain = 10ms;
  Start();
  const Descriptor client = Dial(), server = Answer();
  proxy_->Stop();
  EXPECT_EQ(Hear(client), Failure());
  EXPECT_EQ(Hear(server), back_tcp_ ? "(reset)" : "(end)");
  EXPECT_TRUE(Eventually([&] { return returned_.load(); }));
}

// The kernel itself tries again for TCP, a second later.
class RelayToUnix : public Relay {};

TEST_P(RelayToUnix, TriesAgainWhileTheBacklogIsFull) {
  listen(**backend_, 0);
  Start();
  std::vector<Descriptor> clients;
  while (clients.size() < 4) clients.push_back(Dial());
  EXPECT_TRUE(OnlyTicks());
  ExpectAllServed(std::move(clients));
}

TEST_P(RelayToUnix, GivesUpOnABacklogThatStaysFull) {
  listen(**backend_, 0);
  const Descriptor filler = Connect(settings_.connect);
  settings_.retry = 20ms;
  Start();
  {
    const Descriptor client = Dial();
    EXPECT_TRUE(client ? Hear(client) == Failure() : errno == ECONNRESET);
  }
  EXPECT_TRUE(HoldsNothing());
}

INSTANTIATE_TEST_SUITE_P(, Relay, testing::Range(0, 8));
INSTANTIATE_TEST_SUITE_P(, Admission, testing::Values(0, 3, 5, 6));
INSTANTIATE_TEST_SUITE_P(, RelayToUnix, testing::Values(0, 1, 4, 5));

}  // namespace
}  // namespace teecost
