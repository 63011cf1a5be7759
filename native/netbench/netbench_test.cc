#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <future>
#include <numeric>

#include "netbench/clients.h"
#include "netbench/server.h"

namespace teecost {
namespace {

using Peer = std::function<void(Descriptor)>;

// What `client` throws, or nothing, while `peer` has the other end of its one connection.
std::string Failure(const Peer& peer, const std::function<void(const Endpoint&)>& client) {
  const Listener listener(Endpoint::Parse("tcp:127.0.0.1:0"));
  const auto served = std::async(
      std::launch::async, [&] { peer(Descriptor(accept4(*listener, nullptr, nullptr, 0))); });
  try {
    client(listener.Where());
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

// Agrees as our server does, and goes on in its own way.
Peer Agreeing(std::function<void(Stream&, const Request&)> then) {
  return [then](Descriptor client) {
    Stream stream(std::move(client));
    Request request;
    stream.Receive(BytesOf(request));
    stream.Send({"+", 1});
    then(stream, request);
  };
}

std::string Moving(const Peer& peer, Request::Mode mode, uint32_t ms, Transfer* done = nullptr) {
  return Failure(peer, [&](const Endpoint& server) {
    const Request request{.mode = mode, .bytes = 1000, .milliseconds = ms, .check = 1};
    const Transfer moved = MeasureThroughput({server}, 1, request);
    if (done) *done = moved;
  });
}

std::string Asking(const Peer& peer) {
  return Failure(peer, [](const Endpoint& server) {
    const Request request{.mode = Request::kRoundTrips, .bytes = 5000, .check = 1};
    const Latencies found = MeasureLatency(server, request, {.warmups = 2, .least = 7, .most = 9});
    EXPECT_EQ(found.sorted.size(), 7u);
    EXPECT_TRUE(std::ranges::is_sorted(found.sorted));
  });
}

TEST(NetBench, ATailIsGivenOnlyWithTenSamplesAboveIt) {
  const auto of = [](size_t count) {
    std::vector<double> sorted(count);
    std::iota(sorted.begin(), sorted.end(), 1);
    return Summarise(sorted);
  };
  using Found = std::map<std::string, double>;
  EXPECT_EQ(of(1), (Found{{"min", 1}, {"mean", 1}, {"p50", 1}}));
  EXPECT_EQ(of(999), (Found{{"min", 1}, {"mean", 500}, {"p50", 500}}));
  EXPECT_EQ(of(1000).at("p99"), 990);
  EXPECT_FALSE(of(9999).contains("p99.9"));
  EXPECT_EQ(of(10000).at("p99"), 9900);
  EXPECT_EQ(of(10000).at("p99.9"), 9990);
}

TEST(NetBench, ThePatternShowsALostADoubledAndAChangedBlock) {
  const Pattern pattern(5000);
  const uint64_t place = uint64_t{5} << 32;
  for (const bool all : {false, true}) {
    EXPECT_NO_THROW(pattern.Check(place, pattern.At(place, 5000), all));
    for (uint64_t block = 1; block <= kMostBytes; block *= 2) {
      EXPECT_ANY_THROW(pattern.Check(place, pattern.At(place + block, 64), all)) << block;
      EXPECT_ANY_THROW(pattern.Check(place, pattern.At(place - block, 64), all)) << block;
    }
  }
  const auto right = pattern.At(place, 100);
  for (size_t at = 0; at < right.size(); ++at) {
    std::vector<char> changed(right.begin(), right.end());
    changed[at] ^= 1;
    EXPECT_ANY_THROW(pattern.Check(place, changed, true)) << at;
    if (at < 8 || at >= 92) {
      EXPECT_ANY_THROW(pattern.Check(place, changed, false)) << at;
    }
  }
}

TEST(NetBench, OurServerAnswersEachBenchmark) {
  EXPECT_EQ(Asking(Answer), "");
  for (const auto mode : {Request::kToServer, Request::kFromServer}) {
    Transfer done;
    EXPECT_EQ(Moving(Answer, mode, 2, &done), "");
    EXPECT_TRUE(done.bytes > 0 && done.bytes % 1000 == 0 && done.seconds >= 0.002);
  }
}

TEST(NetBench, TheCountIsTheReceivers) {
  for (const uint64_t lost : {0u, 1000u}) {
    uint64_t counted = 0;
    const Peer counting = Agreeing([&](Stream& stream, const Request& request) {
      counted = Drain(stream, request) - lost;
      stream.Send(BytesOf(counted));
    });
    Transfer done;
    const std::string failure = Moving(counting, Request::kToServer, 1, &done);
    EXPECT_EQ(failure.starts_with("the server received " + std::to_string(counted)), lost > 0);
    EXPECT_EQ(done.bytes, lost ? 0 : counted);
  }
}

TEST(NetBench, APeerThatDiesGivesNoResult) {
  const Peer dying = Agreeing([](Stream& stream, const Request& request) {
    char first;
    stream.Receive(BytesOf(first));
    stream.Send(Pattern(request.bytes).At(0, 1000));
  });
  EXPECT_EQ(Asking(dying), "the peer closed the connection too early");
  EXPECT_EQ(Moving(dying, Request::kFromServer, 60'000), "the server's stream ended too early");
  EXPECT_TRUE(Moving(dying, Request::kToServer, 60'000).starts_with("cannot send"));
}

TEST(NetBench, EachEndRefusesAnotherProgram) {
  const Peer stranger = [](Descriptor client) {
    Stream stream(std::move(client));
    Request request;
    stream.Receive(BytesOf(request));
    stream.Send({"-ERR", 4});
  };
  EXPECT_TRUE(Asking(stranger).starts_with("no `teecost-net serve`"));
  const Peer zeros = Agreeing([](Stream& stream, const Request&) {
    for (char asked; stream.ReceiveIfAny(BytesOf(asked));) stream.Send(std::vector<char>(5000));
  });
  EXPECT_EQ(Asking(zeros), "the bytes that arrived are not those that were sent");
  const Peer refusing = [](Descriptor client) { EXPECT_ANY_THROW(Answer(std::move(client))); };
  for (const Request& wrong : {Request{.magic = 0}, Request{.bytes = kMostBytes + 1}}) {
    EXPECT_NE(Failure(refusing, [&](const Endpoint& server) { Stream(server, wrong); }), "");
  }
}

}  // namespace
}  // namespace teecost
