#include "proxy/connection.h"

#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "net/sockets.h"

namespace teecost {
namespace {

// Epoll reports a hang-up whatever is asked for. This way it does so once.
constexpr uint32_t kOnlyFaults = EPOLLET;

// A full backlog shows as a reset on VSOCK, and as EAGAIN on a Unix socket.
bool MayPass(int error) {
  return error == ECONNRESET || error == EAGAIN || error == EMFILE || error == ENFILE ||
         error == ENOBUFS || error == EADDRNOTAVAIL;
}

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

int TakeError(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

// The bytes that a reset would destroy. The other families deliver theirs after a close.
uint64_t Unacknowledged(int socket) {
  int family = 0, bytes = 0;
  socklen_t size = sizeof family;
  getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &family, &size);
  if (family == AF_INET || family == AF_INET6) ioctl(socket, SIOCOUTQ, &bytes);
  return static_cast<uint64_t>(bytes);
}

}  // namespace

Connection::Connection(Shared& shared, Descriptor client, Descriptor backend)
    : shared_(shared),
      client_{this, std::move(client)},
      backend_{this, std::move(backend)},
      deadline_(Clock::now() + shared.retry) {
  Dial();
}

Connection::~Connection() {
  for (End* end : {&client_, &backend_}) {
    Drop(*end);
    const linger reset{1, 0};
    if (state_ != kWhole && end->socket) {
      setsockopt(*end->socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    }
  }
}

void Connection::Dial() {
  const Endpoint& peer = shared_.backend;
  if (!backend_.socket) backend_.socket = OpenSocket(peer, SOCK_NONBLOCK);
  if (backend_.socket) UsePlainCongestionControl(*backend_.socket, peer);
  const bool done = backend_.socket && connect(*backend_.socket, peer.Raw(), peer.size) == 0;
  if (done || errno != EINPROGRESS) return Dialled(done ? 0 : errno);
  state_ = kConnecting;
  Watch(backend_, EPOLLOUT);
}

void Connection::Dialled(int error) {
  // A TCP backend that is full or away gives other errors. These come from one that accepted,
  // perhaps answered, and has already reset.
  const bool brief = shared_.backend.IsTcp() && (error == ECONNRESET || error == EPIPE);
  if (error == 0 || brief) {
    state_ = kRelaying;
    if (brief) Break(backend_);
    return Settle();
  }
  // Only a Unix socket is sure to be as good as new.
  if (shared_.backend.Family() != AF_UNIX) backend_.socket = Descriptor();
  backend_.watched = 0;
  const auto now = Clock::now();
  if (MayPass(error) && now < deadline_) {
    state_ = kWaiting;
    // At once, or new clients could take the last descriptors while this one waits.
    if (!backend_.socket) backend_.socket = OpenSocket(shared_.backend, SOCK_NONBLOCK);
    Postpone(now);
  } else {
    state_ = kFailed;
    refusal_ = error;
  }
}

void Connection::OnEvent(End& end, uint32_t events) {
  if (state_ == kConnecting) return Dialled(TakeError(*backend_.socket));
  if (state_ != kRelaying && state_ != kFailing) return;
  const uint32_t fault = events & (EPOLLERR | EPOLLHUP);
  if (events & EPOLLERR) Break(end);
  if (!end.held.empty() && (fault || events & EPOLLOUT)) Flush(end);
  if (!end.ended && Other(end).held.empty() && (fault || events & EPOLLIN)) Read(end);
  Settle();
}

void Connection::Read(End& from) {
  char* const bytes = shared_.block.data();
  const size_t room = shared_.held < Shared::kHeld ? Shared::kBlock : Shared::kSmallBlock;
  const ssize_t got = recv(*from.socket, bytes, room, 0);
  if (got <= 0) {
    if (got < 0 && WouldBlock() && !from.broken) return;
    if (got < 0) Break(from);
    from.ended = true;
    return;
  }
  // If that is broken, reading goes on: the sender may not read until it has been able to write.
  End& to = Other(from);
  const auto size = static_cast<size_t>(got);
  const size_t sent = to.broken ? 0 : Write(to, bytes, size);
  if (sent == size || to.broken) return;
  to.held.assign(bytes + sent, bytes + size);
  shared_.held += to.held.size();
}

size_t Connection::Write(End& to, const char* bytes, size_t size) {
  const ssize_t sent = send(*to.socket, bytes, size, MSG_NOSIGNAL);
  if (sent < 0) {
    if (!WouldBlock()) Break(to);
    return 0;
  }
  to.sent += static_cast<size_t>(sent);
  return static_cast<size_t>(sent);
}

void Connection::Flush(End& to) {
  const size_t sent = Write(to, to.held.data() + to.taken, to.held.size() - to.taken);
  to.taken += sent;
  if (to.taken == to.held.size()) Drop(to);
}

void Connection::Drop(End& end) {
  shared_.held -= end.held.size();
  end.held = std::vector<char>();
  end.taken = 0;
}

void Connection::Break(End& end) {
  end.broken = true;
  Drop(end);
  if (state_ != kRelaying) return;
  state_ = kFailing;
  pause_ = kShortestPause;
  deadline_ = Clock::now() + shared_.linger;
}

void Connection::Settle() {
  for (End* end : {&client_, &backend_}) {
    const End& other = Other(*end);
    if (other.ended && !other.broken && end->held.empty() && !end->shut) {
      end->shut = true;
      shutdown(*end->socket, SHUT_WR);
    }
    if (other.broken &&
        (end->broken || (other.ended && end->held.empty() && Unacknowledged(*end->socket) == 0))) {
      state_ = kFailed;
      return;
    }
  }
  if (state_ == kRelaying && client_.shut && backend_.shut) {
    state_ = kWhole;
    return;
  }
  for (End* end : {&client_, &backend_}) {
    uint32_t events = 0;
    if (!end->ended && Other(*end).held.empty()) events |= EPOLLIN;
    if (!end->held.empty()) events |= EPOLLOUT;
    Watch(*end, events ? events : kOnlyFaults);
  }
}

void Connection::Watch(End& end, uint32_t events) {
  if (events == end.watched) return;
  epoll_event event{events, {.ptr = &end}};
  const int change = end.watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
  if (epoll_ctl(*shared_.epoll, change, *end.socket, &event) != 0) state_ = kFailed;
  end.watched = events;
}

void Connection::Postpone(Clock::time_point now) {
  next_look_ = now + pause_;
  pause_ = std::min(2 * pause_, kLongestPause);
}

void Connection::OnTick(Clock::time_point now) {
  if (!WantsTicks() || now < next_look_) return;
  if (state_ == kWaiting) return Dial();
  Postpone(now);
  const End& living = client_.broken ? backend_ : client_;
  const uint64_t delivered = living.sent - Unacknowledged(*living.socket);
  if (std::exchange(delivered_, delivered) != delivered) deadline_ = now + shared_.linger;
  if (now < deadline_) return Settle();
  state_ = kFailed;
}

}  // namespace teecost
