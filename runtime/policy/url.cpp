#include "policy/url.h"

#include "base/base64.h"
#include "policy/address.h"

namespace sandboxd {
namespace {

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

std::string either_case(const Environment& environment, const char* lower, const char* upper) {
  for (const char* name : {lower, upper}) {
    if (const auto found = environment.find(name); found != environment.end()) return found->second;
  }
  return "";
}

Result<std::optional<Proxy>> parse_proxy(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const auto url = Url::parse(text.contains("://") ? text : "http://" + text);
  // The error does not quote the URL, which may contain a password.
  if (!url || url->scheme != "http")
    return invalid("it is not the URL of a plain HTTP proxy",
                   "set it to http://HOST:PORT, or unset it");
  return Proxy{
      url->host, url->port.value_or(kHttpPort),
      url->credentials.empty() ? "" : "Basic " + to_base64(percent_decoded(url->credentials))};
}

}  // namespace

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

std::string Url::public_text() const {
  return cat(scheme, "://", host.contains(':') ? cat('[', host, ']') : host,
             port ? cat(':', *port) : "", path);
}

Result<> read_proxy_settings(NetworkPolicy& network, const Environment& environment) {
  network.http_proxy = TRY(
      in_context(parse_proxy(either_case(environment, "http_proxy", "HTTP_PROXY")), "http_proxy"));
  network.other_proxy = TRY(in_context(
      parse_proxy(either_case(environment, "https_proxy", "HTTPS_PROXY")), "https_proxy"));
  const std::string exceptions = lowercase(either_case(environment, "no_proxy", "NO_PROXY"));
  for (std::string_view domain : split(exceptions, ',')) {
    domain = trim(domain);
    if (domain.starts_with("*.")) domain.remove_prefix(1);
    if (domain.starts_with('.')) domain.remove_prefix(1);
    if (!domain.empty()) network.no_proxy.emplace_back(domain);
  }
  return {};
}

}  // namespace sandboxd
