#include "policy/network.h"

#include <algorithm>
#include <set>

#include "base/base64.h"
#include "policy/address.h"
#include "policy/secrets.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLongestName = 253;
constexpr std::size_t kLongestLabel = 63;
// Each port needs a listener, and all the listeners' descriptors must fit in one message.
constexpr std::size_t kMostPorts = 64;
constexpr std::string_view kSubdomains = "*.";

bool is_label(std::string_view label) {
  return !label.empty() && label.size() <= kLongestLabel && !label.starts_with('-') &&
         label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") ==
             std::string_view::npos;
}

// inet_aton, and so every resolver, treats names like 2130706433 and 0x7f.1 as addresses.
bool looks_numeric(std::string_view label) {
  return label.starts_with("0x") || label.find_first_not_of("0123456789") == std::string_view::npos;
}

bool matches(const HostRule& rule, const std::string& host) {
  return rule.pattern.starts_with(kSubdomains)
             ? host.ends_with(std::string_view(rule.pattern).substr(1))
             : host == rule.pattern;
}

std::vector<std::uint16_t> ports_of(const HostRule& allowed) {
  return allowed.port == 0 ? std::vector{kHttpPort, kHttpsPort} : std::vector{allowed.port};
}

// A proxy would take a name with no dot for one of its own network.
bool may_be_on_internet(const std::string& host) {
  if (const auto address = Address::parse(host)) return address->is_public();
  return host.contains('.') && !host.ends_with(".localhost");
}

}  // namespace

bool HostRule::covers(const std::string& host, std::uint16_t wanted_port) const {
  return matches(*this, host) && std::ranges::count(ports_of(*this), wanted_port) > 0;
}

void NetworkPolicy::add(const NetworkPolicy& other) {
  std::ranges::copy(other.allow, std::back_inserter(allow));
  std::ranges::copy(other.deny, std::back_inserter(deny));
  std::ranges::copy(other.host_ports, std::back_inserter(host_ports));
  for (const auto& [name, address] : other.hosts) hosts[name] = address;
  // The newest value of a secret comes first, and is the one that is sent.
  secrets.insert(secrets.begin(), other.secrets.begin(), other.secrets.end());
  logins.insert(logins.begin(), other.logins.begin(), other.logins.end());
  std::ranges::copy(other.request_rules, std::back_inserter(request_rules));
  if (!authorities.contains(other.authorities)) authorities += other.authorities;
  allows_internet = allows_internet || other.allows_internet;
  asks = asks || other.asks;
  if (other.asks) ask_timeout = other.ask_timeout;
  if (!other.opens_hosts()) return;
  http_proxy = other.http_proxy;
  other_proxy = other.other_proxy;
  no_proxy = other.no_proxy;
  for (const auto& [host, proxy] : other.index_proxies) index_proxies[host] = proxy;
}

std::vector<std::uint16_t> NetworkPolicy::allowed_ports() const {
  std::set<std::uint16_t> ports;
  if (can_widen || allows_internet || asks) ports = {kHttpPort, kHttpsPort};
  for (const HostRule& rule : allow)
    std::ranges::copy(ports_of(rule), std::inserter(ports, ports.end()));
  return {ports.begin(), ports.end()};
}

bool NetworkPolicy::allows(const std::string& host, std::optional<std::uint16_t> port) const {
  const auto opens = [&](const HostRule& rule) {
    return matches(rule, host) && std::ranges::any_of(ports_of(rule), [&](std::uint16_t open) {
             return port.value_or(open) == open && !denies_by_name(host, open);
           });
  };
  return std::ranges::any_of(allow, opens) ||
         (allows_internet && may_be_on_internet(host) && opens({host}));
}

bool NetworkPolicy::may_ask_about(const std::string& host) const {
  return asks && (may_be_on_internet(host) || hosts.contains(host)) &&
         !denies_by_name(host, std::nullopt);
}

std::vector<HostRule> NetworkPolicy::intercepted_hosts() const {
  std::vector<HostRule> found;
  for (const Secret& secret : secrets) {
    if (!secret.value.empty()) found.push_back(secret.host);
  }
  for (const IndexLogin& login : logins) found.push_back(login.host);
  for (const RequestRule& rule : request_rules) found.push_back(rule.host);
  return found;
}

std::optional<Interception> NetworkPolicy::interception_of(const std::string& host,
                                                           std::uint16_t port) const {
  Interception terms{.host = host, .port = port, .trusts_plain_http = hosts.contains(host)};
  const auto applies = [&](const auto& entry) { return entry.host.covers(host, port); };
  std::ranges::copy_if(secrets, std::back_inserter(terms.secrets), applies);
  std::erase_if(terms.secrets, [](const Secret& secret) { return secret.value.empty(); });
  std::ranges::copy_if(logins, std::back_inserter(terms.logins), applies);
  std::ranges::copy_if(request_rules, std::back_inserter(terms.rules), applies);
  if (!terms.has_credentials() && terms.rules.empty()) return std::nullopt;
  return terms;
}

bool NetworkPolicy::denies_by_name(const std::string& host,
                                   std::optional<std::uint16_t> port) const {
  return std::ranges::any_of(deny, [&](const HostRule& rule) {
    return matches(rule, host) && (rule.port == 0 || rule.port == port.value_or(rule.port));
  });
}

bool NetworkPolicy::may_be_private(const std::string& host, std::uint16_t port) const {
  return hosts.contains(host) || std::ranges::any_of(allow, [&](const HostRule& rule) {
           return rule.may_be_private && rule.covers(host, port);
         });
}

const Proxy* NetworkPolicy::proxy_for(const std::string& host, std::uint16_t port) const {
  if (hosts.contains(host) || is_proxy_exception(no_proxy, host, port)) return nullptr;
  if (const auto own = index_proxies.find(host); own != index_proxies.end()) return &own->second;
  const std::optional<Proxy>& proxy = port == kHttpPort ? http_proxy : other_proxy;
  return proxy ? &*proxy : nullptr;
}

std::string Proxy::authorization() const {
  return user.empty() && password.empty() ? "" : "Basic " + to_base64(cat(user, ':', password));
}

bool is_proxy_exception(const std::vector<std::string>& no_proxy, const std::string& host,
                        std::uint16_t port) {
  const auto address = Address::parse(host);
  return std::ranges::any_of(no_proxy, [&](std::string_view entry) {
    if (const std::size_t slash = entry.find('/'); slash != std::string_view::npos) {
      const auto start = Address::parse(entry.substr(0, slash));
      const auto bits = parse_number<unsigned>(entry.substr(slash + 1));
      return address && start && bits && *bits <= (start->as_v4() ? 32 : 128) &&
             address->is_in(entry.substr(0, slash), *bits);
    }
    if (const std::size_t colon = entry.find(':'); std::ranges::count(entry, ':') == 1) {
      if (parse_port(entry.substr(colon + 1)) != port) return false;
      entry = entry.substr(0, colon);
    }
    return entry == "*" || host == entry || (!address && host.ends_with(cat('.', entry)));
  });
}

Result<std::string> normalize_host(std::string_view text) {
  const auto refuse = [&](std::string remedy) {
    return invalid(cat("'", printable(text.substr(0, kLongestName)), "' is not a host name"),
                   std::move(remedy));
  };
  if (!std::ranges::all_of(text, isascii))
    return refuse("write an international name in its xn-- form");
  std::string host = lowercase(text.ends_with('.') ? text.substr(0, text.size() - 1) : text);
  const std::vector<std::string_view> labels = split(host, '.');
  if (labels.empty() || host.size() > kLongestName || join(labels, ".") != host ||
      !std::ranges::all_of(labels, is_label))
    return refuse("write a name such as example.com");
  if (looks_numeric(labels.back()) && !Address::parse(host))
    return refuse("write an address as four decimal numbers");
  return host;
}

Result<std::uint16_t> parse_port(std::string_view text) {
  if (const auto port = parse_number<std::uint16_t>(text); port.value_or(0) != 0) return *port;
  return invalid(cat("'", text.substr(0, 20), "' is not a port"), "use a number from 1 to 65535");
}

Result<HostRule> parse_host_rule(std::string_view text) {
  if (text.contains('/'))
    return invalid(cat("'", text.substr(0, kLongestName), "' is not a host"),
                   "write HOST or HOST:PORT, with no scheme, path or prefix length");
  if (std::ranges::count(text, ':') > 1)
    return invalid("a sandbox cannot use an IPv6 address",
                   "name it with --add-host, and use that name");
  HostRule rule;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    rule.port = TRY(parse_port(text.substr(colon + 1)));
    text = text.substr(0, colon);
  }
  const bool subdomains = text.starts_with(kSubdomains);
  if (subdomains) text.remove_prefix(kSubdomains.size());
  if (text.contains('*'))
    return invalid("'*' stands only at the start, before a domain",
                   "write a pattern such as *.example.com");
  const std::string host = TRY(normalize_host(text));
  if (subdomains && Address::parse(host)) return invalid("an address has no subdomains");
  rule.pattern = cat(subdomains ? kSubdomains : "", host);
  return rule;
}

Result<HostRule> parse_allowed_host(std::string_view text) {
  HostRule rule = TRY(parse_host_rule(text));
  const auto address = Address::parse(rule.pattern);
  if (rule.pattern == "localhost" || rule.pattern.ends_with(".localhost") ||
      (address && address->is_loopback()))
    return invalid(rule.pattern + " is the sandbox's own loopback",
                   "reach the host's with --host-port");
  if (address && !address->is_public())
    return invalid(rule.pattern + " is not a public address",
                   cat("name it with --add-host NAME:", rule.pattern, ", and allow that name"));
  return rule;
}

Result<PublishedPort> parse_published_port(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::uint16_t port = TRY(parse_port(text.substr(colon + 1)));
  if (colon == std::string_view::npos) return PublishedPort{port, port};
  if (text.starts_with("0:")) return PublishedPort{0, port};
  return PublishedPort{TRY(parse_port(text.substr(0, colon))), port};
}

Result<> add_host(NetworkPolicy& network, std::string_view name, std::string_view address) {
  const std::string host = TRY(normalize_host(name));
  if (Address::parse(host) || host == "localhost")
    return invalid(cat("'", host, "' cannot stand for another address"), "choose a name");
  if (address.starts_with('[') && address.ends_with(']'))
    address = address.substr(1, address.size() - 2);
  const auto parsed = Address::parse(address);
  if (!parsed)
    return invalid(cat("'", address.substr(0, 60), "' is not an IP address"),
                   "write NAME:ADDRESS, such as db.test:10.0.0.5");
  network.hosts[host] = parsed->text();
  return {};
}

Result<> validate(const NetworkPolicy& network) {
  for (const auto* rules : {&network.allow, &network.deny}) {
    for (const HostRule& rule : *rules) {
      if (TRY(parse_host_rule(rule.pattern)).pattern != rule.pattern)
        return invalid(cat("'", rule.pattern, "' is not in normal form"));
    }
  }
  // They go into a certificate's extensions.
  for (const HostRule& rule : network.intercepted_hosts()) TRY(parse_host_rule(rule.pattern));
  for (const Secret& secret : network.secrets) {
    if (!secret.value.empty()) TRY(check_secret_value(secret.name, secret.value));
  }
  if (network.ask_timeout > kLongestAskTimeout)
    return invalid(cat("a lookup can wait for at most ", format_duration(kLongestAskTimeout)));
  if (network.allowed_ports().size() > kMostPorts || network.host_ports.size() > kMostPorts)
    return invalid(cat("a policy can open at most ", kMostPorts, " different ports"));
  return {};
}

}  // namespace sandboxd
