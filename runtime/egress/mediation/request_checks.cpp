#include "egress/mediation/request_checks.h"

#include <algorithm>
#include <array>

#include "policy/request_rules.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

// Some servers and their proxies obey these in place of the Host field, or of the request line.
constexpr std::array<std::string_view, 5> kHostOverrides{"forwarded", "x-forwarded-host", "x-host",
                                                         "x-original-host", "x-http-host-override"};
constexpr std::array<std::string_view, 10> kLineOverrides{
    "x-http-method",      "x-http-method-override", "x-method-override", "x-original-method",
    "x-forwarded-method", "x-original-url",         "x-original-uri",    "x-rewrite-url",
    "x-forwarded-uri",    "x-forwarded-prefix"};

Failure refusal(std::string reason, std::string remedy = {}) {
  return fail(ErrorKind::security, std::move(reason), std::move(remedy));
}

Result<> check_framing(const HttpHead& request) {
  const std::size_t codings = request.count("transfer-encoding");
  if (request.count("content-length") + codings > 1 ||
      request.value("content-length").contains(',') ||
      (codings > 0 &&
       (lowercase(request.value("transfer-encoding")) != "chunked" || !request.is_http_1_1)))
    return refusal("it gives its length in more than one way");
  return {};
}

Result<> check_destination(const HttpHead& request, const Interception& terms) {
  if (!request.target.starts_with('/') || request.method == "CONNECT")
    return refusal("its target is not a path");
  const auto named = parse_host_rule(request.value("host"));
  if (request.count("host") != 1 || !named || named->pattern != terms.host ||
      (named->port != 0 && named->port != terms.port))
    return refusal(cat("it must have one Host header, which names ", terms.host));
  return {};
}

Result<> check_overrides(const HttpHead& request, const Interception& terms) {
  const bool is_limited = !terms.rules.empty() || !terms.logins.empty();
  for (const HttpField& field : request.fields) {
    // CGI and its heirs do not tell these two apart.
    std::string name = lowercase(field.name);
    std::ranges::replace(name, '_', '-');
    if (std::ranges::count(kHostOverrides, name) > 0 ||
        (is_limited && std::ranges::count(kLineOverrides, name) > 0))
      return refusal(cat("its header ", name, " could make it another request"), "leave that out");
  }
  if (!is_limited) return {};
  std::string query = lowercase(percent_decoded(request.target.substr(request.path().size())));
  std::ranges::replace_if(query, [](char letter) { return letter == '?' || letter == ';'; }, '&');
  for (const std::string_view pair : split(query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    // PHP reads a dot in a name as an underscore.
    if (name == "_method" || name == ".method" || name == "$httpmethod")
      return refusal("its query names another method", "send it with that method");
  }
  return {};
}

}  // namespace

Result<> check_request(const HttpHead& request, const Interception& terms) {
  TRY(check_framing(request));
  TRY(check_destination(request, terms));
  TRY(check_overrides(request, terms));
  if (lowercase(request.method) == "trace") return refusal("its response would repeat its headers");
  // With a login of its own, such a request goes on without the user's.
  if (!terms.logins.empty() && !only_reads(request) && request.count("authorization") == 0)
    return refusal("your login to this package index is only for reading",
                   cat("to write, give the program a token with --secret NAME@", terms.host));
  return check_request_rules(terms, request.method, request.path());
}

bool only_reads(const HttpHead& request) {
  return (request.method == "GET" || request.method == "HEAD") && !asks_for_websocket(request);
}

bool asks_for_websocket(const HttpHead& request) {
  return request.method == "GET" && lowercase(request.value("upgrade")) == "websocket";
}

}  // namespace sandboxd
