#include <gtest/gtest.h>

#include "egress/protocols/dns.h"
#include "egress/protocols/http_requests.h"
#include "egress/protocols/tls_hello.h"

namespace sandboxd {
namespace {

using namespace std::string_literals;

std::string counted(std::size_t size, const std::string& bytes) {
  std::string field;
  while (size-- > 0) field += static_cast<char>(bytes.size() >> (size * 8));
  return field + bytes;
}

std::string server_name(const std::string& name) {
  return "\0\0"s + counted(2, counted(2, '\0' + counted(2, name)));
}

std::string hello(const std::string& extensions) {
  return '\1' + counted(3, std::string(34, 'r') + counted(1, "") + counted(2, "cs") +
                               counted(1, "n") + counted(2, extensions));
}

std::string record(const std::string& bytes) { return "\26\3\1" + counted(2, bytes); }

TEST(TlsHello, GivesItsNameHoweverItIsSplit) {
  const std::string message = hello("\0\25"s + counted(2, "padding") + server_name("a.test"));
  const std::string stream =
      record(message.substr(0, 2)) + record(message.substr(2, 60)) + record(message.substr(62));
  for (std::size_t size = 0; size < stream.size(); ++size)
    EXPECT_EQ(read_server_name(stream.substr(0, size)).value(), std::nullopt) << size;
  EXPECT_EQ(read_server_name(stream).value(), "a.test");
  EXPECT_EQ(read_server_name(record(hello(""))).value(), "");
}

TEST(TlsHello, RefusesWhatCouldBeReadTwoWays) {
  EXPECT_FALSE(read_server_name(record(hello(server_name("a.test") + server_name("b.test")))));
  EXPECT_FALSE(read_server_name(record(hello(server_name("a.test") + 'x'))));
  EXPECT_FALSE(read_server_name("GET / HTTP/1.1"));
  std::string endless;
  while (endless.size() < 70'000) endless += record("");
  EXPECT_FALSE(read_server_name(endless));
}

TEST(Dns, AnswersOnlyAWholeQuestion) {
  const std::string packet = "id\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1"s;
  for (std::size_t size = 0; size < packet.size(); ++size)
    EXPECT_FALSE(DnsQuery::parse(packet.substr(0, size))) << size;
  const DnsQuery query = DnsQuery::parse(packet).value();
  EXPECT_EQ(query.name, "a.test.");
  EXPECT_TRUE(query.response(0x01020304).ends_with("\0\4\1\2\3\4"s));
  EXPECT_EQ(query.response(std::nullopt)[3] & 15, 3);
  EXPECT_FALSE(DnsQuery::parse(query.response(1)));
  EXPECT_EQ(DnsQuery::parse("id\1\0\0\1\0\0\0\0\0\0\6a.test\0\0\1\0\1"s)->name, "");
}

TEST(HttpRequests, PassesBodiesThatLookLikeRequestsByteByByte) {
  const std::string stream =
      "POST / HTTP/1.1\r\nHost: A.test:80\r\nContent-Length: 11\r\n\r\nHost: b\r\n\r\n"
      "PUT / HTTP/1.1\r\nhost: a.test\r\nTransfer-Encoding: chunked\r\n\r\nb;x\r\nHost: "
      "b\r\n\r\n\r\n0\r\nT: 1\r\n\r\n"
      "GET / HTTP/1.0\r\nHost: a.test\r\n\r\n";
  HttpRequests requests("a.test", std::nullopt);
  std::string passed;
  for (const char byte : stream) passed += requests.feed({&byte, 1}).value();
  EXPECT_EQ(passed, stream);
  EXPECT_FALSE(requests.feed("GET / HTTP/1.1\r\nHost: b.test\r\n\r\n"));
  EXPECT_EQ(requests.other_host(), "b.test");
}

TEST(HttpRequests, RefusesWhatAServerCouldReadDifferently) {
  for (const char* fields :
       {"Host: b.test", "Host : b.test", " folded", "X: 1\nHost: b.test", "Content-Length: +1",
        "Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: gzip, chunked"})
    EXPECT_FALSE(HttpRequests("a.test", std::nullopt)
                     .feed(cat("GET / HTTP/1.1\r\nHost: a.test\r\n", fields, "\r\n\r\n")))
        << fields;
  for (const char* line :
       {"GET http://b.test/ HTTP/1.1", "GET http://a.test@b.test/ HTTP/1.1",
        "GET HTTP://b.test/ HTTP/1.1", "CONNECT /b.test:22 HTTP/1.1", "PRI * HTTP/2.0"})
    EXPECT_FALSE(HttpRequests("a.test", std::nullopt).feed(cat(line, "\r\nHost: a.test\r\n\r\n")))
        << line;
}

}  // namespace
}  // namespace sandboxd
