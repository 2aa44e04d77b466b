#include "egress/proxies.h"

#include <sys/socket.h>

#include <array>

#include "base/byte_reader.h"
#include "policy/address.h"

namespace sandboxd {

namespace {

constexpr std::chrono::seconds kTimeForProxy{30};
constexpr std::size_t kLongestProxyResponse = 16 * kKiB;

class ProxyTalk {
 public:
  ProxyTalk(const Fd& socket, int cancellation) : socket_(socket), cancellation_(cancellation) {}

  [[nodiscard]] Result<> say(std::string_view bytes) const {
    return check(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "write");
  }
  [[nodiscard]] Result<std::string> take(std::size_t size) const {
    return take_until([&](const std::string& text) { return text.size() == size; });
  }
  [[nodiscard]] Result<std::string> take_through(std::string_view end) const {
    return take_until([&](const std::string& text) { return text.ends_with(end); });
  }

 private:
  // A byte at a time, since what follows is the server's.
  [[nodiscard]] Result<std::string> take_until(const auto& is_whole) const {
    std::string text;
    while (!is_whole(text)) {
      std::array events{readable(socket_.get()), readable(cancellation_)};
      char byte = 0;
      if (text.size() > kLongestProxyResponse || !wait_for_any(events, deadline_) ||
          recv(socket_.get(), &byte, 1, 0) != 1)
        return fail(ErrorKind::disconnected, "it gave no answer");
      text += byte;
    }
    return text;
  }

  const Fd& socket_;
  int cancellation_;
  Clock::time_point deadline_ = Clock::now() + kTimeForProxy;
};

std::string with_length(const std::string& text) { return big_endian(text.size(), 1) + text; }

Result<> ask_http(const ProxyTalk& talk, const Proxy& proxy, const std::string& target) {
  const std::string authorization = proxy.authorization();
  TRY(talk.say(cat("CONNECT ", target, " HTTP/1.1\r\nHost: ", target, "\r\n",
                   authorization.empty() ? "" : cat("Proxy-Authorization: ", authorization, "\r\n"),
                   "\r\n")));
  const std::string response = TRY(talk.take_through("\r\n\r\n"));
  const std::string_view status = std::string_view(response).substr(0, response.find('\r'));
  if (const auto words = split(status, ' '); words.size() > 1 && words[1].starts_with('2'))
    return {};
  return fail(ErrorKind::execution, cat("it answered ", status.substr(0, 100)));
}

// RFC 1928, with the login of RFC 1929.
Result<> ask_socks5(const ProxyTalk& talk, const Proxy& proxy, const std::string& host,
                    std::uint16_t port) {
  using namespace std::string_literals;
  if (std::max(proxy.user.size(), proxy.password.size()) > UINT8_MAX)
    return invalid("its login is too long for SOCKS");
  TRY(talk.say(proxy.user.empty() ? "\5\1\0"s : "\5\2\0\2"s));
  const std::string method = TRY(talk.take(2));
  if (method == "\5\2" && !proxy.user.empty()) {
    TRY(talk.say(cat('\1', with_length(proxy.user), with_length(proxy.password))));
    if (TRY(talk.take(2))[1] != 0) return fail(ErrorKind::execution, "it refused the login");
  } else if (method != "\5\0"s) {
    return fail(ErrorKind::execution,
                method[0] == '\5' ? "it wants a login" : "it does not speak SOCKS5");
  }
  const auto v4 = Address::parse(host).value_or(Address()).as_v4();
  TRY(talk.say(cat("\5\1\0"s, v4 ? '\1' + big_endian(*v4, 4) : '\3' + with_length(host),
                   big_endian(port, 2))));
  const std::string reply = TRY(talk.take(4));
  if (reply[1] != 0)
    return fail(ErrorKind::execution, cat("it answered with the SOCKS5 error ", int{reply[1]}));
  std::size_t address_size = reply[3] == '\4' ? 16 : 4;
  if (reply[3] == '\3') address_size = static_cast<unsigned char>(TRY(talk.take(1))[0]);
  TRY(talk.take(address_size + 2));
  return {};
}

// A name is sent as in SOCKS4a, after the address 0.0.0.1.
Result<> ask_socks4(const ProxyTalk& talk, const Proxy& proxy, const std::string& host,
                    std::uint16_t port) {
  constexpr char kGranted = 90;
  const auto v4 = Address::parse(host).value_or(Address()).as_v4();
  TRY(talk.say(cat("\4\1", big_endian(port, 2), big_endian(v4.value_or(1), 4), proxy.user, '\0',
                   v4 ? "" : host + '\0')));
  const std::string reply = TRY(talk.take(8));
  if (reply[1] == kGranted) return {};
  return fail(ErrorKind::execution, cat("it answered with the SOCKS4 error ", int{reply[1]}));
}

}  // namespace

Result<Fd> open_through_proxy(Fd connection, const Proxy& proxy, const std::string& host,
                              std::uint16_t port, TlsTunnels& tunnels, int cancellation) {
  const ProxyTalk talk(connection, cancellation);
  if (proxy.kind == Proxy::Kind::https) {
    connection = TRY(tunnels.encrypt(connection, proxy));
    if (const std::string problem = TRY(talk.take_through("\n")); problem != "\n")
      return fail(ErrorKind::execution, std::string(trim(problem.substr(0, 200))));
  }
  if (proxy.kind == Proxy::Kind::socks4) TRY(ask_socks4(talk, proxy, host, port));
  if (proxy.kind == Proxy::Kind::socks5) TRY(ask_socks5(talk, proxy, host, port));
  if (proxy.speaks_http() && port != kHttpPort) TRY(ask_http(talk, proxy, cat(host, ':', port)));
  return connection;
}

}  // namespace sandboxd
