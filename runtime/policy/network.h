// What a sandbox may reach, and the host name normalization that every check shares.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/units.h"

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
  // As an allow rule. It expects a normalized `host`.
  [[nodiscard]] bool covers(const std::string& host, std::uint16_t wanted_port) const;
};

// A value that the workload can send to one host, and never sees.
struct Secret {
  // The variable that has the placeholder.
  std::string name;
  HostRule host;
  // Empty until the client has found it.
  std::string value;
  // Without a value it is left out, and its host stays closed.
  bool is_optional = false;
  RECORD(Secret, name, host, value, is_optional)
};

// The user's login to a package index. The gateway adds it to requests that only read.
struct IndexLogin {
  HostRule host;
  // Of several logins to one host, a request gets the one with the longest matching prefix.
  std::string path_prefix;
  // The value of an Authorization header.
  std::string authorization;
  RECORD(IndexLogin, host, path_prefix, authorization)
};

// A host that has such rules takes only the requests that match one.
struct RequestRule {
  // In upper case, or "*".
  std::string method;
  HostRule host;
  // Not percent-encoded. A '*' matches any text.
  std::string path;
  RECORD(RequestRule, method, host, path)

  [[nodiscard]] std::string text() const { return cat(method, ' ', host.text(), path); }
};

// What applies to the requests of a connection that the gateway decrypts.
struct Interception {
  std::string host;
  std::uint16_t port = 0;
  std::vector<Secret> secrets;
  std::vector<IndexLogin> logins;
  std::vector<RequestRule> rules;
  // The user has given the host's address, so credentials may go to it without TLS.
  bool trusts_plain_http = false;
  // Set if the connection leads to an HTTP proxy.
  std::optional<std::string> proxy_authorization;
  RECORD(Interception, host, port, secrets, logins, rules, trusts_plain_http, proxy_authorization)

  [[nodiscard]] bool has_credentials() const { return !secrets.empty() || !logins.empty(); }
};

struct PublishedPort {
  // 0 means any free port.
  std::uint16_t host_port = 0;
  std::uint16_t port = 0;
  // It is left out in silence if the host's port is taken.
  bool is_optional = false;
  RECORD(PublishedPort, host_port, port, is_optional)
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
inline constexpr Millis kUsualAskTimeout{45'000};
// Resolvers give up soon after this.
inline constexpr Millis kLongestAskTimeout{120'000};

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
  // The hosts of these three are in `allow` too.
  std::vector<Secret> secrets;
  std::vector<IndexLogin> logins;
  std::vector<RequestRule> request_rules;
  // Certificates to trust besides the system's, inside and upstream, in PEM.
  std::string authorities;
  bool allows_internet = false;
  // A lookup of an unlisted host waits for a person's answer, for at most `ask_timeout`.
  bool asks = false;
  Millis ask_timeout = kUsualAskTimeout;
  RECORD(NetworkPolicy, allow, deny, host_ports, hosts, http_proxy, other_proxy, no_proxy,
         can_widen, index_proxies, secrets, logins, request_rules, authorities, allows_internet,
         asks, ask_timeout)

  // Adds the other's rules. What either denies stays denied.
  void add(const NetworkPolicy& other);

  [[nodiscard]] bool opens_hosts() const { return !allow.empty() || allows_internet || asks; }
  [[nodiscard]] bool has_egress() const { return opens_hosts() || can_widen; }
  // The hosts whose TLS the gateway ends.
  [[nodiscard]] std::vector<HostRule> intercepted_hosts() const;
  // Programs inside must trust more than the system's authorities.
  [[nodiscard]] bool needs_own_trust() const {
    return !authorities.empty() || !intercepted_hosts().empty();
  }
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
  // Nothing if the connection is relayed as it is.
  [[nodiscard]] std::optional<Interception> interception_of(const std::string& host,
                                                            std::uint16_t port) const;
  [[nodiscard]] bool may_ask_about(const std::string& host) const;
};

// Returns a name in lower case with no final dot, or an IPv4 address as four decimal numbers.
// Rejects any text that two programs could interpret differently.
Result<std::string> normalize_host(std::string_view text);
// An entry of no_proxy is "*", a domain or an address with an optional port, or a range of
// addresses. As in curl, a name is not looked up to see whether it is in a range.
[[nodiscard]] bool is_proxy_exception(const std::vector<std::string>& no_proxy,
                                      const std::string& host, std::uint16_t port);

// Whether a person's answer about `host` replaces an earlier yes. A no with no port covers all.
[[nodiscard]] inline bool takes_back(const HostRule& host, bool allows, const HostRule& earlier) {
  return earlier.pattern == host.pattern &&
         (earlier.port == host.port || (!allows && host.port == 0));
}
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
