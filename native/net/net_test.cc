#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <random>

#include "common/options.h"
#include "net/sockets.h"

namespace teecost {
namespace {

// VSOCK addresses are only ever parsed here. No such socket is opened.
std::string Parsed(const std::string& text) try {
  return Endpoint::Parse(text).Text();
} catch (const UsageError& error) {
  return error.what();
}

TEST(Endpoint, ReadsWhatItWrites) {
  for (const char* text : {"tcp:127.0.0.1:0", "tcp:0.0.0.0:65535", "tcp:[::1]:80", "unix:a:b c",
                           "unix:/a", "vsock:any:0", "vsock:16:4294967294"}) {
    EXPECT_EQ(Parsed(text), text);
  }
  EXPECT_EQ(Parsed("tcp:localhost:080"), "tcp:127.0.0.1:80");
  const std::string longest = "unix:" + std::string(107, 'x');
  EXPECT_EQ(Parsed(longest), longest);
  EXPECT_NE(Parsed(longest + 'x').find("1 to 107 bytes"), std::string::npos);
}

TEST(Endpoint, NamesWhatIsWrong) {
  const char* const cases[][2] = {{"", "write tcp:"},
                                  {"tcp:80", "write tcp:"},
                                  {"udp:[::1]:1", "write tcp:"},
                                  {"vsock:3", "write tcp:"},
                                  {"tcp:::1:80", "its host"},
                                  {"tcp::80", "its host"},
                                  {"tcp:[:80", "its host"},
                                  {"tcp:db.example:80", "its host"},
                                  {"tcp:[::1]:", "its port"},
                                  {"tcp:localhost:65536", "its port"},
                                  {"tcp:[::1]:-1", "its port"},
                                  {"vsock:3:4294967295", "its port"},
                                  {"vsock:3x:1", "its CID"},
                                  {"vsock:4294967296:1", "its CID"},
                                  {"unix:", "its path"}};
  for (const auto& [text, cause] : cases) {
    const std::string start = std::string("'") + text + "' is no address: ";
    EXPECT_TRUE(Parsed(text).starts_with(start) && Parsed(text).find(cause) != std::string::npos)
        << Parsed(text);
  }
}

TEST(Endpoint, AnyTextIsRefusedOrKeepsItsMeaning) {
  const char* const starts[] = {"tcp:", "tcp:[::1]:", "tcp:localhost:", "vsock:", "vsock:any:"};
  const char* const parts[] = {":", "[", "]", "::", "0", "7", "65535", "1.2.3.4", "any", " ", "-"};
  std::mt19937 random(1);
  int taken = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string text = starts[random() % std::size(starts)];
    for (auto count = random() % 4; count > 0; --count) text += parts[random() % std::size(parts)];
    const std::string once = Parsed(text);
    if (once.starts_with("'" + text + "' is no address")) continue;
    ++taken;
    ASSERT_EQ(Parsed(once), once) << text;
    ASSERT_EQ(std::stoul(once.substr(once.rfind(':') + 1)),
              std::stoul(text.substr(text.rfind(':') + 1)));
  }
  EXPECT_GT(taken, 30);
}

TEST(Endpoint, KnowsAPeerAndItself) {
  for (const char* text : {"tcp:localhost:0", "tcp:[::1]:0", "vsock:any:1"}) {
    EXPECT_FALSE(Endpoint::Parse(text).IsPeer()) << text;
  }
  for (const char* text : {"tcp:localhost:1", "tcp:[::1]:1", "vsock:3:0", "unix:a"}) {
    EXPECT_TRUE(Endpoint::Parse(text).IsPeer()) << text;
  }
  const auto receives = [](const char* own, const char* peer) {
    return Endpoint::Parse(own).Receives(Endpoint::Parse(peer));
  };
  EXPECT_TRUE(receives("unix:a", "unix:a") && receives("tcp:[::]:5", "tcp:[::1]:5") &&
              receives("tcp:0.0.0.0:5", "tcp:localhost:5"));
  EXPECT_FALSE(receives("tcp:0.0.0.0:5", "tcp:localhost:55") ||
               receives("tcp:0.0.0.0:5", "tcp:192.0.2.1:5") ||
               receives("tcp:127.0.0.2:5", "tcp:localhost:5") ||
               receives("vsock:any:5", "vsock:16:5"));
}

TEST(Listener, TakesOverOnlyASocketThatNobodyUses) {
  const std::string file = "/tmp/teecost-listener-" + std::to_string(getpid());
  const Endpoint place = Endpoint::Parse("unix:" + file);
  ASSERT_EQ(mknod(file.c_str(), S_IFREG | 0600, 0), 0);
  EXPECT_THROW(Listener{place}, std::system_error);
  ASSERT_EQ(unlink(file.c_str()), 0);
  ASSERT_EQ(bind(*OpenSocket(place), place.Raw(), place.size), 0);
  {
    const Listener first(place);
    EXPECT_THROW(Listener{place}, std::system_error);
    EXPECT_TRUE(Connect(place));
  }
  EXPECT_NE(access(file.c_str(), F_OK), 0);
  EXPECT_THROW(Connect(place), std::system_error);
}

TEST(Listener, BothEndsOfTcpSendAtOnce) {
  const Listener listener(Endpoint::Parse("tcp:localhost:0"));
  const Descriptor client = Connect(listener.Where()), server(accept(*listener, nullptr, nullptr));
  for (const int end : {*client, *server}) {
    int on = 0;
    socklen_t size = sizeof on;
    getsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, &size);
    EXPECT_NE(on, 0);
  }
}

}  // namespace
}  // namespace teecost
