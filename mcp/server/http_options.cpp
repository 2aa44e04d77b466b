#include "mcp/server/http_options.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace sandboxd::mcp {
namespace {

constexpr std::string_view kWildcardPrefix = "*.";

Result<std::uint16_t> parse_port_or_any(std::string_view text) {
  return text == "0" ? 0 : parse_port(text);
}

Result<Endpoint> parse_listen_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  Endpoint place{loopback_addresses()[0], TRY(parse_port_or_any(text.substr(colon + 1)))};
  if (colon == std::string_view::npos) return place;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") return place;
  const auto address = Address::parse(host);
  if (!address)
    return invalid(cat("'", host, "' is not an IP address"),
                   "write PORT, 0.0.0.0:PORT or [::]:PORT");
  place.address = *address;
  return place;
}

// Drops the default port, so that both spellings of an origin compare equal.
Result<Url> parse_origin(std::string_view text) {
  Url url = TRY(Url::parse(text));
  if (url.port == (url.scheme == "https" ? 443 : 80)) url.port.reset();
  url.path.clear();
  return url;
}

// Accepted sockets inherit these options. Without keepalive probes, a dead peer would never be
// detected.
Result<Fd> open_listener(const Address& address, std::uint16_t port) {
  Fd listener = TRY(listen_on(address, port));
  constexpr std::array<std::array<int, 3>, 5> kOptions{{{IPPROTO_TCP, TCP_NODELAY, 1},
                                                        {SOL_SOCKET, SO_KEEPALIVE, 1},
                                                        {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                                        {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                                        {IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000}}};
  for (const auto& [level, name, value] : kOptions)
    TRY(check(setsockopt(listener.get(), level, name, &value, sizeof value),
              "set up the listener"));
  return listener;
}

// Every name under localhost leads to this machine, and no name lies under an address.
std::string domain_for_ports(const Url& origin) {
  std::string host = origin.is_on_loopback() ? "localhost" : origin.host;
  if (origin.host.starts_with(kWildcardPrefix)) host = origin.host.substr(kWildcardPrefix.size());
  return origin.port ? cat(host, ':', *origin.port) : host;
}

std::string advertised_host(const Address& address) {
  std::string text = address.text();
  if (text != "0.0.0.0" && text != "::") return text;
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return lowercase(name.data());
}

}  // namespace

Result<> HttpSite::check_host_and_origin(const HttpHeaders& headers) const {
  const auto asked = parse_origin(cat(tls ? "https://" : "http://", headers.get("host")));
  // Any IP address is accepted, because a DNS rebinding attack needs the attacker's own host name.
  const auto is_ours = [&](const std::string& host) {
    return host == "localhost" || Address::parse(host) || (tls && tls->covers(host)) ||
           std::ranges::count(origins, host, &Url::host) > 0;
  };
  if (!asked || !asked->credentials.empty() || !is_ours(asked->host)) {
    return fail(ErrorKind::security, "the Host header does not name this server",
                "its operator can add a name with --public-url");
  }
  if (headers.get("origin").empty()) return {};
  const auto origin = parse_origin(headers.get("origin"));
  if (origin && (origin->public_text() == asked->public_text() ||
                 std::ranges::count(origins, origin->public_text(), &Url::public_text) > 0))
    return {};
  return fail(ErrorKind::security, "a page of another origin may not use this server");
}

void HttpOptions::add_to(CommandLine& command_line) {
  command_line.topic("HTTP");
  command_line.value("--http", "[ADDRESS:]PORT", place_,
                     "Serve HTTP at /mcp, not stdin and stdout; by default on loopback");
  command_line.flag("--no-auth", no_auth_, "Ask for no API key; on loopback only");
  command_line.value("--tls-cert", "FILE", certificate_, "Serve HTTPS with this certificate chain");
  command_line.value("--tls-key", "FILE", key_, "The certificate's private key");
  command_line.flag("--behind-tls-proxy", behind_proxy_,
                    "A proxy provides TLS, so any address may be served without");
  command_line.values("--public-url", "URL", public_urls_,
                      "Where clients reach the server, if that is another name");
  command_line.value("--web-port", "PORT", web_port_,
                     "The port of the proxy for web apps [any free one]");
  command_line.value("--web-url", "URL", web_url_,
                     "Where browsers reach that; https://*.NAME gives each app an origin");
  command_line.flag("--e2b", serves_e2b_, "Also serve E2B's API, on the same port");
  command_line.values("--e2b-template", "IMAGE", templates_,
                      "Offer this image to E2B's clients, as a template");
}

Result<> HttpOptions::check_exposure(const Address& address) const {
  if (certificate_.has_value() != key_.has_value())
    return invalid("--tls-cert and --tls-key go together", "give both");
  if (no_auth_ && (!address.is_loopback() || behind_proxy_ || !public_urls_.empty()))
    return invalid("--no-auth works on loopback only, with no proxy",
                   "make a key with sandbox-ctl key add");
  if (!address.is_loopback() && !certificate_ && !behind_proxy_) {
    return invalid(cat("keys would cross the network to ", address.text(), " in the clear"),
                   "give --tls-cert and --tls-key, or --behind-tls-proxy");
  }
  if (behind_proxy_ && public_urls_.empty())
    return invalid("--behind-tls-proxy needs --public-url",
                   "give the https URL at which the proxy listens");
  return {};
}

Result<> HttpOptions::open_web_port(HttpSite& site, const Address& address) const {
  const std::uint16_t port =
      TRY(in_context(parse_port_or_any(web_port_.value_or("0")), "--web-port"));
  // Stay on loopback unless the TLS proxy is known to serve this port too (--web-url). Otherwise
  // web app tokens would cross the network unencrypted.
  const bool stays_local = behind_proxy_ && !web_url_ && !site.tls;
  const Address place = stays_local ? loopback_addresses()[0] : address;
  site.web_listener = TRY(in_context(open_listener(place, port), "--web-port"));
  site.web_port = TRY(local_endpoint(site.web_listener)).port;
  site.web_origin = {.scheme = site.tls ? "https" : "http",
                     .host = site.tls ? site.origins.front().host : advertised_host(place),
                     .port = site.web_port};
  if (!web_url_) return {};
  if (!web_port_) return invalid("--web-url needs --web-port", "give the port that it leads to");
  std::string text = *web_url_;
  const std::size_t star = text.find(cat("://", kWildcardPrefix));
  if (star != std::string::npos) text.erase(star + 3, kWildcardPrefix.size());
  site.web_origin = TRY(in_context(parse_origin(text), "--web-url"));
  if (star != std::string::npos) site.web_origin.host.insert(0, kWildcardPrefix);
  if (std::ranges::count(site.origins, site.web_origin.public_text(), &Url::public_text) > 0)
    return invalid("--web-url must be another origin than the server's",
                   "use another name or port");
  return {};
}

Result<std::optional<HttpSite>> HttpOptions::open() const {
  if (!templates_.empty() && !serves_e2b_)
    return invalid("--e2b-template is given without --e2b", "add --e2b");
  if (!place_) {
    if (certificate_ || key_ || web_port_ || web_url_ || !public_urls_.empty() || behind_proxy_ ||
        no_auth_ || serves_e2b_)
      return invalid("an option for HTTP is given without --http", "add --http PORT");
    return std::nullopt;
  }
  const Endpoint place = TRY(in_context(parse_listen_address(*place_), "--http"));
  TRY(check_exposure(place.address));
  HttpSite site{.needs_key = needs_key()};
  if (certificate_) site.tls = TRY(in_context(TlsIdentity::load(*certificate_, *key_), "TLS"));
  for (const std::string& url : public_urls_)
    site.origins.push_back(TRY(in_context(parse_origin(url), "--public-url")));
  auto listener = open_listener(place.address, place.port);
  if (!listener)
    return fail(listener.error().with_remedy("choose another address or port for --http"));
  site.listener = std::move(*listener);
  site.origins.push_back({.scheme = site.tls ? "https" : "http",
                          .host = advertised_host(place.address),
                          .port = TRY(local_endpoint(site.listener)).port});
  TRY(open_web_port(site, place.address));
  if (serves_e2b_)
    site.e2b = e2b::Settings{.templates = templates_, .domain = domain_for_ports(site.web_origin)};
  return site;
}

}  // namespace sandboxd::mcp
