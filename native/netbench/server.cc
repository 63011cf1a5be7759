#include "netbench/server.h"

#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <thread>

namespace teecost {
namespace {

constexpr unsigned kMostClients = 1024;

void Reply(Stream& stream, const Request& request) {
  const Pattern pattern(std::max(request.bytes, request.request_bytes));
  std::vector<char> room(request.request_bytes);
  for (uint64_t trip = 0; stream.ReceiveIfAny(room); ++trip) {
    pattern.Check(64 * trip, room, request.check);
    stream.Send(pattern.At(64 * trip, request.bytes));
  }
}

}  // namespace

void Answer(Descriptor client) {
  Stream stream(std::move(client));
  Request request;
  if (!stream.ReceiveIfAny(BytesOf(request))) return;
  if (!request.IsValid()) throw std::runtime_error("a client is no teecost-net of this version");
  stream.Send({"+", 1});
  stream.Follow(request);
  if (request.mode == Request::kRoundTrips) Reply(stream, request);
  if (request.mode == Request::kToServer) {
    uint64_t received = Drain(stream, request);
    stream.Send(BytesOf(received));
  }
  // It starts when the client has all its streams.
  if (char go; request.mode == Request::kFromServer && stream.ReceiveIfAny(BytesOf(go))) {
    Flood(stream, request);
  }
}

void Serve(const Listener& listener) {
  static std::atomic<unsigned> clients = 0;
  while (true) {
    Descriptor client(clients < kMostClients ? accept4(*listener, nullptr, nullptr, 0) : -1);
    if (!client) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      continue;
    }
    ++clients;
    std::thread([socket = std::move(client)]() mutable {
      try {
        Answer(std::move(socket));
      } catch (const std::exception& error) {
        std::fprintf(stderr, "teecost-net: %s\n", error.what());
      }
      --clients;
    }).detach();
  }
}

}  // namespace teecost
