#pragma once

#include "base/environment.h"
#include "policy/network.h"

namespace sandboxd {

// An http or https URL, as the settings of package managers and proxies have them.
struct Url {
  std::string scheme;
  // USER:PASSWORD, still encoded.
  std::string credentials;
  // A normalized host name, or an IPv6 address.
  std::string host;
  std::optional<std::uint16_t> port;
  std::string path;

  static Result<Url> parse(std::string_view text);
  [[nodiscard]] bool is_on_loopback() const;
  // The URL without its credentials or its query, which may contain a token.
  [[nodiscard]] std::string public_text() const;
};

// A malformed escape stays as it is.
[[nodiscard]] std::string percent_decoded(std::string_view text);

// An empty text means no proxy.
Result<std::optional<Proxy>> parse_proxy(const std::string& text);
[[nodiscard]] std::vector<std::string> parse_no_proxy(std::string_view text);

// Reads http_proxy, https_proxy, all_proxy and no_proxy, in lower or upper case.
Result<> read_proxy_settings(NetworkPolicy& network, const Environment& environment);

}  // namespace sandboxd
