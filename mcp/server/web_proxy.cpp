#include "mcp/server/web_proxy.h"

#include <sodium/utils.h>

#include "base/names.h"
#include "base/tokens.h"
#include "mcp/http/relay.h"
#include "mcp/server/tenants.h"

namespace sandboxd::mcp {
namespace {

constexpr std::string_view kTokenName = "sandbox_token=";
constexpr std::ptrdiff_t kMostAppsOfTenant = 256;
constexpr std::size_t kLargestUpload = 32 * kMiB;
constexpr std::chrono::seconds kAppResponseTimeout{120};
constexpr std::size_t kTokenDigits = 64;

// Removes all tokens from a query string or cookie list, and returns the first.
std::string take_token(std::string& list, char separator) {
  if (!list.contains(kTokenName)) return {};
  std::string token;
  std::vector<std::string_view> kept;
  for (const std::string_view entry : split(list, separator)) {
    if (!trim(entry).starts_with(kTokenName)) {
      kept.push_back(entry);
    } else if (token.empty()) {
      token = trim(entry).substr(kTokenName.size());
    }
  }
  list = join(kept, std::string_view(&separator, 1));
  return token;
}

std::string take_token_from_query(HttpRequest& request) {
  const std::string path(request.path());
  std::string query = request.target.substr(std::min(path.size() + 1, request.target.size()));
  std::string token = take_token(query, '&');
  if (!token.empty()) request.target = query.empty() ? path : cat(path, '?', query);
  return token;
}

std::string take_token_from_cookies(HttpHeaders& headers) {
  std::string cookies = headers.get("cookie");
  std::string token = take_token(cookies, ';');
  headers.remove("cookie");
  if (!cookies.empty()) headers.add("Cookie", std::string(trim(cookies)));
  return token;
}

// Sends an error as plain text, because a person reads it in a browser.
void send_text_error(HttpExchange& exchange, unsigned status, const std::string& text) {
  exchange.notes["error"] = text;
  exchange.respond({status, {{{"Content-Type", "text/plain; charset=utf-8"}}}, text + "\n"});
}

Result<> forward(HttpExchange& exchange, DaemonLink& link, const ConnectRequest& connect) {
  HttpRequest& request = exchange.request;
  const bool may_switch = !request.headers.get("upgrade").empty();
  if (!may_switch) set_connection_close(request.headers);
  request.headers.remove("expect");
  for (const char* header : {"authorization", "x-api-key"}) {
    const std::string value = request.headers.get(header);
    if (value.contains(kSecretPrefix) || value.contains(kE2bSecretPrefix))
      request.headers.remove(header);
  }
  if (request.headers.get("referer").contains(kTokenName)) request.headers.remove("referer");
  Received<Reply> reply = TRY(link.exchange({}, connect));
  TRY(expect<Done>(std::move(reply.message)));
  HttpConnection app{ByteStream(std::move(reply.descriptors.at(0)))};
  TRY(app.send_request(request));
  request.body = {};

  const Clock::time_point deadline = Clock::now() + kAppResponseTimeout;
  std::array events{readable(app.stream().socket()),
                    pollfd{exchange.connection().stream().socket(), POLLRDHUP, 0}};
  if (wait_for_any(events, deadline) && events[0].revents == 0)
    return fail(ErrorKind::disconnected, "the client has gone");
  HttpResponse head{.status = 100};
  while (head.status < 200 && (head.status != 101 || !may_switch))
    head = TRY(app.read_response_head(deadline));
  // Stops the browser from showing this app's cached pages for the next app at this origin.
  head.headers.add("Vary", "Cookie");
  return relay_response(exchange, app, std::move(head));
}

}  // namespace

std::string WebProxy::share(const std::weak_ptr<Tenant>& tenant, const std::string& job_id) {
  Url url = origin_;
  if (!is_shared_origin()) url.host.replace(0, 1, random_id("app"));
  const std::scoped_lock lock(mutex_);
  std::ptrdiff_t count = 0;
  apps_.remove_if([&](const App& app) {
    return app.tenant.expired() ||
           (app.tenant.lock() == tenant.lock() && ++count >= kMostAppsOfTenant);
  });
  const App& app = apps_.emplace_front(
      App{own_node_tag() + random_hex(kTokenDigits / 2), tenant, job_id, url.host});
  return cat(url.public_text(), "/?", kTokenName, app.token);
}

std::optional<WebProxy::App> WebProxy::find(const std::string& token, const std::string& host) {
  const auto asked = Url::parse("http://" + host);
  const std::scoped_lock lock(mutex_);
  for (const App& app : apps_) {
    if (is_same_secret(token, app.token) &&
        (is_shared_origin() || (asked && asked->host == app.host)))
      return app;
  }
  return std::nullopt;
}

std::string WebProxy::node_tag_of(HttpRequest request) {
  const std::string sandbox = e2b::Front::sandbox_with_port(request);
  if (!sandbox.empty()) return std::string(node_tag_in(sandbox));
  std::string token = take_token_from_query(request);
  if (token.empty()) token = take_token_from_cookies(request.headers);
  return token.size() == kNodeTagSize + kTokenDigits ? token.substr(0, kNodeTagSize) : "";
}

void WebProxy::serve(HttpExchange& exchange, e2b::Front* e2b) {
  HttpRequest& request = exchange.request;
  exchange.notes["route"] = "web";
  const std::string from_cookie = take_token_from_cookies(request.headers);
  const std::string from_query = take_token_from_query(request);
  const std::string& token = from_query.empty() ? from_cookie : from_query;
  const auto port = e2b != nullptr ? e2b->find_port(request, token) : std::nullopt;
  if (!port)
    return send_text_error(exchange, e2b::status_of(port.error()), port.error().describe());
  if (*port) return serve_port(exchange, **port, from_query);
  const auto app = find(token, request.headers.get("host"));
  const std::shared_ptr<Tenant> tenant = app ? app->tenant.lock() : nullptr;
  if (!tenant)
    return send_text_error(exchange, 401,
                           "This opens no web app. Use the whole URL that start_web_app gave.");
  exchange.notes["job_id"] = app->job_id;

  // A service worker would outlive its app, and see the next app's requests.
  if (is_shared_origin() && !request.headers.get("service-worker").empty())
    return exchange.refuse(403, {.message = "apps that share an origin may have no service worker",
                                 .remedy = "see --web-url"});
  serve_port(exchange, {principal_of(tenant), {app->job_id}}, from_query);
}

void WebProxy::serve_port(HttpExchange& exchange, const e2b::Port& port,
                          const std::string& from_query) const {
  const HttpRequest& request = exchange.request;
  if (port.principal.key) exchange.notes["key"] = port.principal.key->name;
  const auto admission = port.principal.admit(exchange, e2b::Principal::Load::port);
  if (!admission) return;
  if (!from_query.empty() && request.method == "GET" &&
      request.headers.get("accept").contains("text/html")) {
    // Strip leading slashes: a Location that starts with "//" would redirect to another host.
    const std::size_t start =
        std::min(request.target.find_first_not_of("/\\"), request.target.size());
    const std::string cookie = cat(kTokenName, from_query, "; Path=/; HttpOnly; SameSite=Lax",
                                   origin_.scheme == "https" ? "; Secure" : "");
    return exchange.respond(
        {303, {{{"Location", "/" + request.target.substr(start)}, {"Set-Cookie", cookie}}}});
  }
  if (!exchange.read_body(kLargestUpload)) return;
  const auto forwarded = forward(exchange, *port.principal.link, port.connect);
  if (forwarded || exchange.notes.contains("status")) return;
  const ErrorKind kind = forwarded.error().kind;
  if (!port.connect.job_id.empty() && (kind == ErrorKind::not_found || kind == ErrorKind::security))
    return send_text_error(exchange, 410, "This web app has ended.");
  send_text_error(exchange, 502, "The web app does not answer: " + forwarded.error().describe());
}

}  // namespace sandboxd::mcp
