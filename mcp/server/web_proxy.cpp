#include "mcp/server/web_proxy.h"

#include <sodium/utils.h>

#include "base/names.h"
#include "mcp/server/tenants.h"

namespace sandboxd::mcp {
namespace {

constexpr std::string_view kTokenName = "sandbox_token=";
constexpr std::ptrdiff_t kMostAppsOfTenant = 256;
constexpr std::size_t kLargestUpload = 32 * kMiB;
constexpr std::chrono::seconds kAppResponseTimeout{120};
constexpr std::chrono::minutes kRelayIdleTimeout{10};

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

void set_connection_close(HttpHeaders& headers) {
  headers.remove("connection");
  headers.remove("keep-alive");
  headers.add("Connection", "close");
}

// Copies one chunk, or discards it if `to` is null. Returns false if `from` has ended or either
// stream has failed.
bool relay_chunk(ByteStream& from, ByteStream* to) {
  std::array<char, 16 * kKiB> piece;
  const auto count = from.read_some(piece, {});
  if (!count) return count.error().kind == ErrorKind::timeout;
  return *count > 0 &&
         (to == nullptr || to->write({piece.data(), *count}, Clock::now() + kAppResponseTimeout));
}

// Unless the protocol was upgraded, further client data is dropped. It would be another request,
// and would show the app the token.
void relay(HttpConnection& client, HttpConnection& app, bool both_ways) {
  const Clock::time_point deadline = Clock::now() + kAppResponseTimeout;
  if (!client.stream().write(app.take_unparsed(), deadline) ||
      (both_ways && !app.stream().write(client.take_unparsed(), deadline)))
    return;
  while (true) {
    std::array events{readable(app.stream().socket()), readable(client.stream().socket())};
    const bool buffered = client.stream().has_buffered();
    if (!buffered && !wait_for_any(events, Clock::now() + kRelayIdleTimeout)) return;
    if (events[0].revents != 0 && !relay_chunk(app.stream(), &client.stream())) return;
    if ((buffered || events[1].revents != 0) &&
        !relay_chunk(client.stream(), both_ways ? &app.stream() : nullptr))
      return;
  }
}

Result<> forward(HttpExchange& exchange, DaemonLink& link, const std::string& job_id) {
  HttpRequest& request = exchange.request;
  const bool may_switch = !request.headers.get("upgrade").empty();
  if (!may_switch) set_connection_close(request.headers);
  request.headers.remove("expect");
  if (request.headers.get("authorization").contains(kSecretPrefix))
    request.headers.remove("authorization");
  if (request.headers.get("referer").contains(kTokenName)) request.headers.remove("referer");
  Received<Reply> reply = TRY(link.exchange({}, ConnectRequest{job_id}));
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
  const bool switched = head.status == 101;
  if (!switched) set_connection_close(head.headers);
  // Stops the browser from showing this app's cached pages for the next app at this origin.
  head.headers.add("Vary", "Cookie");
  TRY(exchange.connection().send_head_as_it_is(exchange.stamped(std::move(head))));
  relay(exchange.connection(), app, switched);
  return {};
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
  const App& app = apps_.emplace_front(App{random_hex(32), tenant, job_id, url.host});
  return cat(url.public_text(), "/?", kTokenName, app.token);
}

std::optional<WebProxy::App> WebProxy::find(const std::string& token, const std::string& host) {
  const auto asked = Url::parse("http://" + host);
  const std::scoped_lock lock(mutex_);
  for (const App& app : apps_) {
    if (token.size() == app.token.size() &&
        sodium_memcmp(token.data(), app.token.data(), token.size()) == 0 &&
        (is_shared_origin() || (asked && asked->host == app.host)))
      return app;
  }
  return std::nullopt;
}

void WebProxy::serve(HttpExchange& exchange) {
  HttpRequest& request = exchange.request;
  exchange.notes["route"] = "web";
  const std::string from_cookie = take_token_from_cookies(request.headers);
  const std::string from_query = take_token_from_query(request);
  const auto app = find(from_query.empty() ? from_cookie : from_query, request.headers.get("host"));
  const std::shared_ptr<Tenant> tenant = app ? app->tenant.lock() : nullptr;
  if (!tenant)
    return send_text_error(exchange, 401,
                           "This opens no web app. Use the whole URL that start_web_app gave.");
  exchange.notes["job_id"] = app->job_id;
  if (tenant->key()) exchange.notes["key"] = tenant->key()->name;
  const Tenant::Admission admission = tenant->admit(exchange, Tenant::Lane::web);
  if (!admission) return;

  // A service worker would outlive its app, and see the next app's requests.
  if (is_shared_origin() && !request.headers.get("service-worker").empty())
    return exchange.refuse(403, {.message = "apps that share an origin may have no service worker",
                                 .remedy = "see --web-url"});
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
  const auto forwarded = forward(exchange, tenant->link(), app->job_id);
  if (forwarded || exchange.notes.contains("status")) return;
  const ErrorKind kind = forwarded.error().kind;
  if (kind == ErrorKind::not_found || kind == ErrorKind::security)
    return send_text_error(exchange, 410, "This web app has ended.");
  send_text_error(exchange, 502, "The web app does not answer: " + forwarded.error().describe());
}

}  // namespace sandboxd::mcp
