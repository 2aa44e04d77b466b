#include "tools/ui/page_server.h"

#include <sodium.h>

#include <algorithm>

#include "base/base64.h"
#include "base/programs.h"
#include "base/tokens.h"
#include "base/tree/hash.h"

namespace sandboxd::ui {
namespace {

constexpr std::size_t kLargestCall = 4 * kMiB;
constexpr const char* kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
    "connect-src 'self'; frame-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'";

Error forbidden(std::string message) {
  return {ErrorKind::security, std::move(message), "open the address that sandbox-ctl ui printed"};
}

// Any port will do, since ssh may forward another.
Result<> check_site(const mcp::HttpHeaders& headers) {
  const std::string host = headers.get("host");
  const std::size_t colon = std::min(host.find(':'), host.size());
  const std::string name = host.substr(0, colon);
  if ((name != "127.0.0.1" && name != "localhost") ||
      (colon < host.size() && !parse_port(host.substr(colon + 1))))
    return fail(forbidden("this page is served only to the loopback's own names"));
  if (const std::string origin = headers.get("origin");
      !origin.empty() && origin != "http://" + host)
    return fail(forbidden("no other site can use this page"));
  return {};
}

unsigned status_for(const Error& error) {
  switch (error.kind) {
    case ErrorKind::invalid_argument: return 400;
    case ErrorKind::security: return 403;
    case ErrorKind::not_found: return 404;
    case ErrorKind::conflict: return 409;
    case ErrorKind::disconnected: return 503;
    default: return 500;
  }
}

void serve_own_file(mcp::HttpExchange& exchange, std::string_view name) {
  static const std::vector<std::string_view> parts = split(page_bundle(), '\0');
  if (name.empty()) name = "index.html";
  std::string type(media_type_of(name));
  if (name.ends_with(".js")) type = "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) type = "text/css; charset=utf-8";
  for (std::size_t index = 0; index + 1 < parts.size(); index += 2) {
    if (parts[index] == name)
      return exchange.respond({.headers = {{{"Content-Type", type},
                                            {"Content-Security-Policy", kPagePolicy},
                                            {"X-Content-Type-Options", "nosniff"},
                                            {"Cross-Origin-Opener-Policy", "same-origin"},
                                            {"Cross-Origin-Resource-Policy", "same-origin"},
                                            {"Referrer-Policy", "no-referrer"}}},
                               .body = std::string(parts[index + 1])});
  }
  exchange.refuse(404, {ErrorKind::not_found, "there is no such page"});
}

}  // namespace

PageServer::PageServer(Locations locations, const std::function<Json()>& doctor)
    : locations_(std::move(locations)) {
  add_review_routes(routes_);
  add_activity_routes(routes_);
  add_artifact_routes(routes_);
  add_stream_routes(routes_);
  routes_.calls["doctor"] = [doctor](const PageCall& call) -> Result<Json> {
    TRY(call.connect());
    return doctor();
  };
}

void PageServer::run(Fd listener) {
  mcp::HttpServer::Settings settings{
      .error_body = [](unsigned /*status*/,
                       const Error& error) { return Json{{"error", error.describe()}}; },
      .most_connections = 256,
      .on_answered = [](const Json& /*notes*/, Clock::duration /*time*/) {},
      .every_minute = [] {}};
  settings.ports.push_back(
      {std::move(listener), [this](mcp::HttpExchange& exchange) { serve(exchange); }});
  mcp::HttpServer(std::move(settings)).run(-1);
}

void PageServer::serve(mcp::HttpExchange& exchange) {
  if (const Result<> allowed = check_site(exchange.request.headers); !allowed)
    return exchange.refuse(403, allowed.error());
  const std::string_view path = exchange.request.path();
  if (path.starts_with("/api/")) return serve_call(exchange, path.substr(5));
  if (exchange.request.method != "GET" || !path.starts_with('/'))
    return exchange.refuse(405, invalid("this address takes only GET").error(),
                           {{{"Allow", "GET"}}});
  if (path.starts_with("/file/")) return serve_signed_file(exchange, path.substr(6));
  if (!path.starts_with("/open/")) return serve_own_file(exchange, path.substr(1));
  if (!is_same_secret(path, path_for_one_use()) || is_code_used_.exchange(true))
    return exchange.refuse(403, forbidden("this address works only once"));
  exchange.respond({.status = 303, .headers = {{{"Location", path_with_token()}}}});
}

void PageServer::serve_call(mcp::HttpExchange& exchange, std::string_view name) {
  if (!is_same_secret(exchange.request.headers.get("authorization"), "Bearer " + token_))
    return exchange.refuse(
        401, forbidden("the token is missing, or is that of an earlier sandbox-ctl ui"),
        {{{"WWW-Authenticate", "Bearer"}}});
  const auto route = routes_.calls.find(name);
  if (route == routes_.calls.end() || exchange.request.method != "POST")
    return exchange.refuse(404, {ErrorKind::not_found, "there is no such call"});
  if (!exchange.trust())
    return exchange.refuse(503, {ErrorKind::resource_limit, "too many calls are in progress"});
  if (!exchange.read_body(kLargestCall)) return;
  auto arguments = parse_json(exchange.request.body);
  if (!arguments) return exchange.refuse(400, arguments.error());
  follow(route->second, exchange, std::move(*arguments));
}

// ROUTE/SIGNATURE/ARGUMENTS, of which the last may have slashes.
void PageServer::serve_signed_file(mcp::HttpExchange& exchange, std::string_view signed_part) {
  const std::vector<std::string_view> parts = split(signed_part, '/');
  const auto route = parts.size() < 3 ? routes_.files.end() : routes_.files.find(parts[0]);
  const std::string arguments =
      parts.size() < 3
          ? ""
          : from_base64(signed_part.substr(parts[0].size() + parts[1].size() + 2)).value_or("");
  if (route == routes_.files.end() || !is_same_secret(parts[1], signature_of(parts[0], arguments)))
    return exchange.refuse(403, forbidden("this address is not one that the page has made"));
  follow(route->second, exchange, parse_json(arguments).value_or(Json()));
}

void PageServer::follow(const Route& route, mcp::HttpExchange& exchange, Json arguments) {
  const auto sign = [this](std::string_view name, const Json& signed_arguments) {
    const std::string text = dump_json(signed_arguments);
    return cat("/file/", name, '/', signature_of(name, text), '/', to_base64(text));
  };
  const Result<Json> result = route({exchange, locations_, std::move(arguments), sign});
  if (exchange.notes.contains("status")) return;
  result ? exchange.respond_json(200, *result)
         : exchange.refuse(status_for(result.error()), result.error());
}

std::string PageServer::signature_of(std::string_view route, std::string_view arguments) const {
  Hasher hasher;
  for (const std::string_view field : {std::string_view(token_), route, arguments})
    hasher.add_field(field);
  return std::move(hasher).hex();
}

}  // namespace sandboxd::ui
