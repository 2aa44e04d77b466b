// What a sandbox may reach, and the host name normalization that every check shares.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/error.h"

namespace sandboxd {

struct HostRule {
  // A normalized host name. With a "*." prefix it matches that name's subdomains.
  std::string pattern;
  // 0 means ports 80 and 443 in an allow rule, and every port in a deny rule.
  std::uint16_t port = 0;
  // Set for a package index that the user has configured, which may have a private address.
  bool may_be_private = false;
  RECORD(HostRule, pattern, port, may_be_private)

  [[nodiscard]] std::string text() const { return port == 0 ? pattern : cat(pattern, ':', port); }
};

struct PublishedPort {
  // 0 means any free port.
  std::uint16_t host_port = 0;
  std::uint16_t port = 0;
  RECORD(PublishedPort, host_port, port)
};

struct Proxy {
  enum class Kind : std::uint8_t { http, https, socks4, socks5, last = socks5 };

  std::string host;
  std::uint16_t port = 0;
  Kind kind = Kind::http;
  std::string user;
  std::string password;
  // For https: certificates to trust besides the system's, in PEM.
  std::string authorities;
  RECORD(Proxy, host, port, kind, user, password, authorities)

  [[nodiscard]] bool speaks_http() const { return kind == Kind::http || kind == Kind::https; }
  // The value of a Proxy-Authorization header, or empty.
  [[nodiscard]] std::string authorization() const;
};

inline constexpr std::uint16_t kHttpPort = 80;
inline constexpr std::uint16_t kHttpsPort = 443;

struct NetworkPolicy {
  std::vector<HostRule> allow;
  std::vector<HostRule> deny;
  std::vector<std::uint16_t> host_ports;
  // Names, and the addresses that they stand for.
  std::map<std::string, std::string> hosts;
  // The host's proxies: one for port 80, and one for all other ports.
  std::optional<Proxy> http_proxy;
  std::optional<Proxy> other_proxy;
  std::vector<std::string> no_proxy;
  // The sandbox gets a gateway even if nothing is allowed, and each command brings its own rules.
  bool can_widen = false;
  // The proxies that package managers' settings give for their indexes, by host.
  std::map<std::string, Proxy> index_proxies;
  RECORD(NetworkPolicy, allow, deny, host_ports, hosts, http_proxy, other_proxy, no_proxy,
         can_widen, index_proxies)

  // Adds the other's rules. What either denies stays denied.
  void add(const NetworkPolicy& other);

  [[nodiscard]] bool has_egress() const { return !allow.empty() || can_widen; }
  [[nodiscard]] std::vector<std::uint16_t> allowed_ports() const;
  [[nodiscard]] bool uses_proxy() const {
    return has_egress() && (http_proxy || other_proxy || !index_proxies.empty());
  }
  [[nodiscard]] bool reaches_anything() const { return has_egress() || !host_ports.empty(); }
  // These expect a normalized `host`. An absent `port` matches any port.
  [[nodiscard]] bool allows(const std::string& host, std::optional<std::uint16_t> port) const;
  [[nodiscard]] bool denies_by_name(const std::string& host,
                                    std::optional<std::uint16_t> port) const;
  [[nodiscard]] bool may_be_private(const std::string& host, std::uint16_t port) const;
  [[nodiscard]] const Proxy* proxy_for(const std::string& host, std::uint16_t port) const;
};

// Returns a name in lower case with no final dot, or an IPv4 address as four decimal numbers.
// Rejects any text that two programs could interpret differently.
Result<std::string> normalize_host(std::string_view text);
// An entry of no_proxy is "*", a domain or an address with an optional port, or a range of
// addresses. As in curl, a name is not looked up to see whether it is in a range.
[[nodiscard]] bool is_proxy_exception(const std::vector<std::string>& no_proxy,
                                      const std::string& host, std::uint16_t port);

Result<std::uint16_t> parse_port(std::string_view text);
// HOST[:PORT], where HOST may start with "*.".
Result<HostRule> parse_host_rule(std::string_view text);
// Like parse_host_rule, but rejects loopback and non-public addresses.
Result<HostRule> parse_allowed_host(std::string_view text);
// [HOST_PORT:]PORT
Result<PublishedPort> parse_published_port(std::string_view text);
Result<> add_host(NetworkPolicy& network, std::string_view name, std::string_view address);
// Checks a policy that arrives over the socket.
Result<> validate(const NetworkPolicy& network);

}  // namespace sandboxd
