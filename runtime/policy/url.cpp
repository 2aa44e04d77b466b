#include "policy/url.h"

#include <algorithm>

#include "policy/address.h"

namespace sandboxd {
namespace {

std::string either_case(const Environment& environment, const char* lower, const char* upper) {
  for (const char* name : {lower, upper}) {
    if (const auto found = environment.find(name); found != environment.end()) return found->second;
  }
  return "";
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t index = 0; index < text.size(); ++index) {
    std::uint8_t byte = 0;
    const std::string_view digits = text.substr(index + 1, 2);
    const bool is_escape =
        text[index] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    bytes += is_escape ? static_cast<char>(byte) : text[index];
    if (is_escape) index += 2;
  }
  return bytes;
}

Result<Url> Url::parse(std::string_view text) {
  const std::size_t divider = text.find("://");
  Url url{.scheme = lowercase(text.substr(0, divider))};
  if (divider == std::string_view::npos || (url.scheme != "http" && url.scheme != "https"))
    return invalid("it is not an http or https URL");
  text.remove_prefix(divider + 3);
  std::string_view place = text.substr(0, text.find_first_of("/?#"));
  url.path = text.substr(place.size(), text.find_first_of("?#") - place.size());
  if (const std::size_t at = place.rfind('@'); at != std::string_view::npos) {
    url.credentials = place.substr(0, at);
    place.remove_prefix(at + 1);
  }
  if (const std::size_t colon = place.rfind(':');
      colon != std::string_view::npos && !place.ends_with(']')) {
    url.port = TRY(parse_port(place.substr(colon + 1)));
    place = place.substr(0, colon);
  }
  const auto v6 = place.starts_with('[') && place.ends_with(']')
                      ? Address::parse(place.substr(1, place.size() - 2))
                      : std::nullopt;
  url.host = v6 ? v6->text() : TRY(normalize_host(place));
  return url;
}

bool Url::is_on_loopback() const {
  const auto address = Address::parse(host);
  return host == "localhost" || (address && address->is_loopback());
}

std::string Url::public_text() const {
  return cat(scheme, "://", host.contains(':') ? cat('[', host, ']') : host,
             port ? cat(':', *port) : "", path);
}

Result<std::optional<Proxy>> parse_proxy(const std::string& text) {
  using enum Proxy::Kind;
  if (text.empty()) return std::nullopt;
  // The usual ports are curl's.
  const std::map<std::string, std::pair<Proxy::Kind, std::uint16_t>> schemes{
      {"http", {http, kHttpPort}}, {"https", {https, kHttpsPort}}, {"socks", {socks5, 1080}},
      {"socks5", {socks5, 1080}},  {"socks5h", {socks5, 1080}},    {"socks4", {socks4, 1080}},
      {"socks4a", {socks4, 1080}}};
  const std::size_t divider = text.find("://");
  const auto scheme = schemes.find(
      divider == std::string::npos ? "http" : lowercase(trim(text.substr(0, divider))));
  const auto url =
      Url::parse(cat("http://", trim(text.substr(divider == std::string::npos ? 0 : divider + 3))));
  // The error does not quote the URL, which may contain a password.
  if (!url || scheme == schemes.end())
    return invalid("it is not the URL of a proxy",
                   "set it to http://, https:// or socks5:// and HOST:PORT, or unset it");
  const std::size_t colon = std::min(url->credentials.find(':'), url->credentials.size());
  return Proxy{.host = url->host,
               .port = url->port.value_or(scheme->second.second),
               .kind = scheme->second.first,
               .user = percent_decoded(url->credentials.substr(0, colon)),
               .password = percent_decoded(
                   url->credentials.substr(std::min(colon + 1, url->credentials.size())))};
}

std::vector<std::string> parse_no_proxy(std::string_view text) {
  std::string list = lowercase(text);
  std::ranges::replace_if(
      list, [](char letter) { return letter == ' ' || letter == '\t' || letter == ';'; }, ',');
  std::vector<std::string> entries;
  for (std::string_view entry : split(list, ',')) {
    if (entry.starts_with("*.")) entry.remove_prefix(1);
    if (entry.starts_with('.')) entry.remove_prefix(1);
    if (entry.ends_with('.')) entry.remove_suffix(1);
    if (!entry.empty()) entries.emplace_back(entry);
  }
  return entries;
}

Result<> read_proxy_settings(NetworkPolicy& network, const Environment& environment) {
  const auto read = [&](const char* lower, const char* upper) {
    const std::string own = either_case(environment, lower, upper);
    return own.empty() ? in_context(parse_proxy(either_case(environment, "all_proxy", "ALL_PROXY")),
                                    "all_proxy")
                       : in_context(parse_proxy(own), lower);
  };
  network.http_proxy = TRY(read("http_proxy", "HTTP_PROXY"));
  network.other_proxy = TRY(read("https_proxy", "HTTPS_PROXY"));
  network.no_proxy = parse_no_proxy(either_case(environment, "no_proxy", "NO_PROXY"));
  return {};
}

}  // namespace sandboxd
