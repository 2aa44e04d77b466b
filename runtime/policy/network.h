// What a sandbox may reach, and the one reading of a host's name that every check shares.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/error.h"

namespace sandboxd {

struct HostRule {
  // In normal form, and after "*." for its subdomains.
  std::string pattern;
  // 0 allows 80 and 443, and denies every port.
  std::uint16_t port = 0;
  // It is a package index that the user has configured.
  bool may_be_private = false;
  RECORD(HostRule, pattern, port, may_be_private)

  [[nodiscard]] std::string text() const { return port == 0 ? pattern : cat(pattern, ':', port); }
};

struct PublishedPort {
  // 0 for any that is free.
  std::uint16_t host_port = 0;
  std::uint16_t port = 0;
  RECORD(PublishedPort, host_port, port)
};

struct Proxy {
  std::string host;
  std::uint16_t port = 0;
  // The value of a Proxy-Authorization header, or empty.
  std::string authorization;
  RECORD(Proxy, host, port, authorization)
};

inline constexpr std::uint16_t kHttpPort = 80;
inline constexpr std::uint16_t kHttpsPort = 443;

struct NetworkPolicy {
  std::vector<HostRule> allow;
  std::vector<HostRule> deny;
  std::vector<std::uint16_t> host_ports;
  // Names, and the addresses that they stand for.
  std::map<std::string, std::string> hosts;
  // The host's own: for port 80, and for every other.
  std::optional<Proxy> http_proxy;
  std::optional<Proxy> other_proxy;
  std::vector<std::string> no_proxy;
  RECORD(NetworkPolicy, allow, deny, host_ports, hosts, http_proxy, other_proxy, no_proxy)

  [[nodiscard]] bool has_egress() const { return !allow.empty(); }
  [[nodiscard]] std::vector<std::uint16_t> allowed_ports() const;
  [[nodiscard]] bool reaches_anything() const { return has_egress() || !host_ports.empty(); }
  // For all of these `host` is in normal form. Without a port, any port will do.
  [[nodiscard]] bool allows(const std::string& host, std::optional<std::uint16_t> port) const;
  [[nodiscard]] bool denies_by_name(const std::string& host,
                                    std::optional<std::uint16_t> port) const;
  [[nodiscard]] bool may_be_private(const std::string& host, std::uint16_t port) const;
  [[nodiscard]] const Proxy* proxy_for(const std::string& host, std::uint16_t port) const;
};

// A name in lower case with no final dot, or an IPv4 address as four decimal numbers. Whatever two
// programs could read differently is refused.
Result<std::string> normal_host(std::string_view text);
Result<std::uint16_t> parse_port(std::string_view text);
// HOST[:PORT], where HOST may start with "*.".
Result<HostRule> parse_host_rule(std::string_view text);
// The same, for a host that a sandbox could be allowed to reach.
Result<HostRule> parse_allowed_host(std::string_view text);
// [HOST_PORT:]PORT
Result<PublishedPort> parse_published_port(std::string_view text);
Result<> add_host(NetworkPolicy& network, std::string_view name, std::string_view address);
// For a policy that arrives over the socket.
Result<> validate(const NetworkPolicy& network);

}  // namespace sandboxd
