#include "egress/upstream.h"

#include <netdb.h>

#include <algorithm>
#include <memory>

#include "egress/proxies.h"
#include "host/page_port.h"
#include "ipc/sockets.h"

namespace sandboxd {
namespace {

constexpr std::chrono::seconds kTimeToConnect{30};
// For an address that is not the last, so that a dead route to one does not hold up the others.
constexpr std::chrono::seconds kTimeForOneOfMany{4};

Result<std::vector<Address>> resolve(const std::string& host) {
  if (const auto literal = Address::parse(host)) return std::vector{*literal};
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, &wanted, &found); status != 0)
    return fail(ErrorKind::not_found, cat("look up ", host, ": ", gai_strerror(status)));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(found, freeaddrinfo);
  std::vector<Address> addresses;
  for (; found != nullptr; found = found->ai_next) {
    if (const auto address = Address::of(found->ai_addr)) addresses.push_back(*address);
  }
  return addresses;
}

Result<Fd> connect_to_any(std::span<const Address> addresses, std::uint16_t port,
                          int cancellation) {
  const Clock::time_point deadline = Clock::now() + kTimeToConnect;
  Result<Fd> socket = fail(ErrorKind::not_found, "it has no address");
  for (const Address& address : addresses) {
    socket = make_stream_socket(address.family());
    const auto limit = &address == &addresses.back()
                           ? deadline
                           : std::min(deadline, Clock::now() + kTimeForOneOfMany);
    if (const auto connected =
            socket ? connect_to(*socket, address, port, limit, cancellation) : Result<>();
        !connected)
      socket = fail(connected.error());
    if (socket) break;
  }
  return socket;
}

Result<Fd> connect_through(const Proxy& proxy, const std::string& host, std::uint16_t port,
                           TlsTunnels& tunnels, int cancellation) {
  Fd socket = TRY(connect_to_any(TRY(resolve(proxy.host)), proxy.port, cancellation));
  return open_through_proxy(std::move(socket), proxy, host, port, tunnels, cancellation);
}

}  // namespace

Result<Fd> connect_upstream(const NetworkPolicy& policy, const std::string& host,
                            std::uint16_t port, TlsTunnels& tunnels, int cancellation) {
  if (const Proxy* proxy = policy.proxy_for(host, port))
    return in_context(connect_through(*proxy, host, port, tunnels, cancellation), "the proxy ",
                      proxy->host);
  const auto named = policy.hosts.find(host);
  std::vector<Address> addresses = TRY(resolve(named == policy.hosts.end() ? host : named->second));
  if (!addresses.empty() && !policy.may_be_private(host, port)) {
    const std::string first = addresses.front().text();
    std::erase_if(addresses, [](const Address& address) { return !address.is_public(); });
    if (addresses.empty())
      return fail(ErrorKind::security, cat("its address, ", first, ", is not public"),
                  cat("if that is meant, give --add-host ", host, ':', first));
  }
  if (!std::ranges::all_of(addresses, &Address::is_public)) TRY(check_not_page_port(port));
  return connect_to_any(addresses, port, cancellation);
}

Result<Fd> connect_to_loopback(std::uint16_t port,
                               const std::function<Result<Fd>(int family)>& make_socket,
                               Clock::duration timeout, int cancellation) {
  for (const Address& address : loopback_addresses()) {
    auto socket = make_socket(address.family());
    if (socket && connect_to(*socket, address, port, Clock::now() + timeout, cancellation))
      return socket;
  }
  return fail(ErrorKind::not_found, cat("nothing answers on port ", port));
}

}  // namespace sandboxd
