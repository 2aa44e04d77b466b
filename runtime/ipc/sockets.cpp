#include "ipc/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace sandboxd {

Result<Fd> make_stream_socket(int family) {
  return own(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "create a socket");
}

Result<Fd> listen_on(const Address& address, std::uint16_t port) {
  Fd listener = TRY(make_stream_socket(address.family()));
  TRY(start_listening(listener, address, port));
  return listener;
}

Result<> start_listening(const Fd& socket, const Address& address, std::uint16_t port) {
  const int yes = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const Address::WithPort place = address.with_port(port);
  TRY(check(bind(socket.get(), place.get(), place.size), "listen on port ", port));
  return check(listen(socket.get(), SOMAXCONN), "listen on port ", port);
}

Result<> connect_to(const Fd& socket, const Address& address, std::uint16_t port,
                    Clock::time_point deadline, int cancellation) {
  const Address::WithPort place = address.with_port(port);
  int problem = connect(socket.get(), place.get(), place.size) == 0 ? 0 : errno;
  if (problem == EINPROGRESS) {
    std::array events{writable(socket.get()), readable(cancellation)};
    wait_for_any(events, deadline);
    socklen_t size = sizeof problem;
    problem = ETIMEDOUT;
    if (events[0].revents != 0) getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &problem, &size);
  }
  if (problem == 0) return {};
  return fail_with_errno(problem, "connect to " + address.text());
}

Result<Endpoint> local_endpoint(const Fd& socket) {
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  TRY(check(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&own), &size), "name a socket"));
  const auto address = Address::of(reinterpret_cast<sockaddr*>(&own));
  if (!address) return invalid("a socket has no IP address");
  // sockaddr_in and sockaddr_in6 have the port at the same offset.
  return Endpoint{*address, ntohs(own.sin6_port)};
}

void tune_for_relaying(const Fd& socket) {
  const int yes = 1;
  // Disable Nagle's algorithm: the two endpoints have already chosen how to batch their writes.
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  // After a half-close, only keepalive can detect that a peer is gone.
  setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof yes);
  const int seconds = 60;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
}

void reset_on_close(const Fd& socket) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

std::array<Address, 2> loopback_addresses() {
  return {Address::from_v4(INADDR_LOOPBACK), Address::parse("::1").value()};
}

}  // namespace sandboxd
