#include "mcp/server/team_server.h"

#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "client/client.h"
#include "client/job_output.h"
#include "mcp/cluster/forwarding.h"
#include "mcp/protocol/json_rpc.h"
#include "mcp/server/confine.h"
#include "mcp/server/json_log.h"
#include "mcp/server/tenants.h"

namespace sandboxd::mcp {
namespace {

constexpr std::chrono::seconds kDrainTimeout{5};
constexpr std::chrono::seconds kCancelTimeout{2};
// /healthz needs no API key, so its probe builds a sandbox at most this often.
constexpr std::chrono::seconds kProbeInterval{1};
constexpr std::size_t kLongestSecret = 256;
constexpr std::array<std::string_view, 3> kRoutes{"/mcp", "/healthz", "/metrics"};

class TeamServer {
 public:
  TeamServer(const ServerFactory& factory, const HttpSite& site, JsonLog& log)
      : site_(site),
        log_(log),
        metrics_(*factory.tools.metrics),
        web_proxy_(site.web_origin),
        tenants_(factory, web_proxy_) {
    if (!site.e2b) return;
    e2b_ = std::make_unique<e2b::Front>(
        *site.e2b, [this](const SignInRequest& credentials) -> Result<e2b::Principal> {
          if (site_.needs_key) return tenants_.sign_in(credentials);
          return principal_of(TRY(tenants_.no_auth_tenant()));
        });
  }

  // Makes this server a node. It gives the secret that peers must prove.
  const SharedSecret& join_cluster(cluster::Nodes::Settings node) {
    node.measure_load = [this] { return tenants_.anonymous_link().ask<Load>({}, LoadRequest{}); };
    node.log = [this](const char* level, const char* event, Json details) {
      log_.write(level, event, std::move(details));
    };
    return nodes_.emplace(std::move(node)).secret();
  }

  void serve(HttpExchange& exchange) {
    // The node that a request came to first has checked its host and origin.
    const bool is_from_peer = nodes_ && cluster::is_from_peer(exchange);
    if (is_from_peer && nodes_->answer_peer(exchange)) return;
    if (is_from_peer && !exchange.request.headers.get(cluster::kWebHeader).empty())
      return serve_web_app(exchange);
    const std::string_view path = exchange.request.path();
    const bool is_known = std::ranges::count(kRoutes, path) > 0;
    if (is_known) exchange.notes["route"] = path.substr(1);
    const bool is_e2b = !is_known && e2b::Front::is_meant(exchange.request);
    if (is_e2b) exchange.use_error_body(e2b::error_body_of(e2b::Protocol::rest));
    if (const auto ours = site_.check_host_and_origin(exchange.request.headers);
        !ours && !is_from_peer)
      return exchange.refuse(403, ours.error());
    if (refuses_as_retired(exchange)) return;
    if (is_e2b) return serve_e2b(exchange);
    if (!is_known)
      return exchange.refuse(404, {.message = "there is no such path",
                                   .remedy = "the paths are " + join(kRoutes, ", ")});
    if (path != "/mcp" && exchange.request.method != "GET" && exchange.request.method != "HEAD")
      return exchange.refuse(405, {.message = "this path takes GET"}, {{{"Allow", "GET, HEAD"}}});
    if (path == "/healthz") return report_health(exchange);

    serve_with_key(exchange);
  }

  void serve_web_app(HttpExchange& exchange) {
    if (refuses_as_retired(exchange)) return;
    if (nodes_ && cluster::forward_web(*nodes_, exchange, WebProxy::node_tag_of(exchange.request)))
      return;
    for (const char* name : {cluster::kFromHeader, cluster::kToHeader, cluster::kWebHeader})
      exchange.request.headers.remove(name);
    web_proxy_.serve(exchange, e2b_.get());
  }

  void record(Json notes, Clock::duration time) {
    const unsigned status = notes.value("status", 0U);
    metrics_.count_request(notes.value("route", "other"), status, time);
    // Each peer asks for this node's status once a second.
    if (status == 200 && member(notes, "route") == "cluster") return;
    notes["duration_ms"] = to_milliseconds(time);
    log_.write(status >= 500 ? "error" : "info", "request", std::move(notes));
  }

  void cancel_calls() {
    if (nodes_) nodes_->stop();
    tenants_.cancel_calls();
  }
  void run_maintenance() { tenants_.close_idle_connections(); }

 private:
  bool refuses_as_retired(HttpExchange& exchange) {
    const Result<> in_service = nodes_ ? nodes_->check_in_service() : Result<>();
    if (!in_service) exchange.refuse(503, in_service.error(), {{{"Should-Retry", "true"}}});
    return !in_service;
  }

  void serve_e2b(HttpExchange& exchange) {
    if (!e2b_)
      return exchange.refuse(404, {.message = "this server does not serve E2B's API",
                                   .remedy = "its operator can add --e2b"});
    nodes_ ? cluster::route_e2b(*nodes_, exchange, *e2b_) : e2b_->serve(exchange);
  }

  // /mcp and /metrics.
  void serve_with_key(HttpExchange& exchange) {
    const std::shared_ptr<Tenant> tenant = identify(exchange);
    // The call for which a peer searches has counted against the key's rate there.
    if (tenant && nodes_ && cluster::is_from_peer(exchange) &&
        !exchange.request.headers.get(cluster::kAsksHeader).empty())
      return cluster::route_mcp(*nodes_, exchange, tenant->as_cluster_client());
    const Tenant::Admission admission =
        tenant ? tenant->admit(exchange, Tenant::Lane::calls) : nullptr;
    if (!admission) return;
    if (exchange.request.path() == "/mcp") {
      nodes_ ? cluster::route_mcp(*nodes_, exchange, tenant->as_cluster_client())
             : tenant->endpoint().serve(exchange);
      return tenant->charge(std::max<std::size_t>(exchange.notes.value("messages", 1U), 1) - 1);
    }
    const auto status = tenant->link().ask<Status>({}, StatusRequest{});
    if (!status) return exchange.refuse(503, status.error());
    exchange.respond(
        {.headers = {{{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}},
         .body = metrics_.as_prometheus(*status) + (nodes_ ? nodes_->as_prometheus() : "")});
  }

  // If the request has no valid API key, sends an error response and returns null.
  std::shared_ptr<Tenant> identify(HttpExchange& exchange) {
    constexpr std::string_view kScheme = "bearer ";
    const std::string given = exchange.request.headers.get("authorization");
    Result<std::shared_ptr<Tenant>> tenant =
        fail(ErrorKind::not_found, "this server needs an API key",
             "send the header Authorization: Bearer KEY");
    if (!site_.needs_key) {
      tenant = tenants_.no_auth_tenant();
    } else if (lowercase(given).starts_with(kScheme)) {
      tenant =
          tenants_.with_secret(std::string(trim(given.substr(kScheme.size(), kLongestSecret))));
    }
    if (tenant && (*tenant)->key()) exchange.notes["key"] = (*tenant)->key()->name;
    if (tenant) return *tenant;
    if (tenant.error().kind == ErrorKind::not_found) {
      exchange.refuse(401, tenant.error(), {{{"WWW-Authenticate", R"(Bearer realm="sandboxd")"}}});
    } else {
      refuse_as_unavailable(exchange, tenant.error());
    }
    return nullptr;
  }

  // The cause may name the host's files, so it is logged and not sent to the unauthenticated
  // client.
  static void refuse_as_unavailable(HttpExchange& exchange, const Error& cause) {
    exchange.notes["error"] = cause.describe();
    exchange.refuse(503,
                    {.message = "the server cannot work just now", .remedy = "its log says why"});
  }

  Result<> probe() {
    const Report report = TRY(tenants_.anonymous_link().ask<Report>({}, ProbeRequest{}));
    if (report.exit_status() != 0) return fail(failure_of(report));
    return {};
  }

  void report_health(HttpExchange& exchange) {
    std::unique_lock lock(health_mutex_);
    if (Clock::now() >= next_probe_) {
      health_ = probe();
      next_probe_ = Clock::now() + kProbeInterval;
    }
    const Result<> health = health_;
    lock.unlock();
    if (!health) exchange.notes["error"] = health.error().describe();
    exchange.respond_json(health ? 200 : 503, {{"status", health ? "ok" : "failing"}});
  }

  const HttpSite& site_;
  JsonLog& log_;
  Metrics& metrics_;
  WebProxy web_proxy_;
  Tenants tenants_;
  std::unique_ptr<e2b::Front> e2b_;
  std::optional<cluster::Nodes> nodes_;
  std::mutex health_mutex_;
  Clock::time_point next_probe_;
  Result<> health_;
};

Result<Fd> catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  TRY(check(sigprocmask(SIG_BLOCK, &signals, nullptr), "block signals"));
  return own(signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals");
}

// Raises the descriptor limit. Returns how many connections fit within it, if each runs a call.
std::size_t raise_connection_limit() {
  constexpr rlim_t kDescriptorsEach = 6;
  constexpr rlim_t kMostConnections = 1024;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return std::min(limit.rlim_cur / kDescriptorsEach, kMostConnections);
}

}  // namespace

Result<int> serve_team(const ServerFactory& factory, HttpSite site,
                       std::optional<cluster::Nodes::Settings> node, const Locations& locations) {
  // The first connection has the daemon read the keys of --keys, and fails if it cannot.
  if (site.needs_key) TRY(factory.launcher.connect());
  const bool lacks_keys =
      site.needs_key &&
      TRY(call<Keys>(TRY(connect_to_daemon(locations)), KeyRequest{})).all.empty();
  const std::size_t most_connections = raise_connection_limit();
  const Fd stop = TRY(catch_stop_signals());
  TRY(confine_front());

  JsonLog log;
  TeamServer team(factory, site, log);
  // A JSON-RPC error with no id is what any MCP client can show.
  const auto error_body = [](unsigned status, const Error& error) {
    return response_to(
        Json(), rpc_failure(status >= 500 ? kInternalError : kInvalidRequest, error.describe()));
  };
  HttpServer::Settings settings{
      .error_body = error_body,
      .tls = site.tls ? &*site.tls : nullptr,
      .most_connections = most_connections,
      .on_answered = [&](Json notes, Clock::duration time) { team.record(std::move(notes), time); },
      .every_minute = [&] { team.run_maintenance(); }};
  settings.ports.push_back(
      {std::move(site.listener), [&](HttpExchange& exchange) { team.serve(exchange); }});
  settings.ports.push_back({std::move(site.web_listener),
                            [&](HttpExchange& exchange) { team.serve_web_app(exchange); }});
  log.write("info", "listening",
            {{"url", site.origins.back().public_text() + "/mcp"},
             {"web_port", site.web_port},
             {"web_url", site.web_origin.public_text()}});
  if (lacks_keys) {
    log.write("warning", "no_keys",
              {{"message",
                "every client is refused until there is a key; make one with: sandbox-ctl key add "
                "NAME --role developer"}});
  }
  if (node) settings.cluster_secret = &team.join_cluster(std::move(*node));
  HttpServer server(std::move(settings));
  server.run(stop.get());
  const bool finished = server.await_requests(kDrainTimeout);
  team.cancel_calls();
  best_effort(server.await_requests(kCancelTimeout));
  log.write("info", "stopped", {{"requests_cut_short", !finished}});
  log.flush();
  // Exiting closes the connections of calls that still run, and so ends their work.
  _exit(0);
}

}  // namespace sandboxd::mcp
