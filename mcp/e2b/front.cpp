#include "mcp/e2b/front.h"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <climits>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "base/names.h"
#include "policy/url.h"

namespace sandboxd::e2b {
namespace {

constexpr std::size_t kLongestCredential = 256;
constexpr const char* kTrafficHeader = "e2b-traffic-access-token";
constexpr std::string_view kProcessService = "process.Process";
constexpr std::string_view kFileService = "filesystem.Filesystem";

// The first segment of each path that a sandbox's token opens, and its route in the metrics.
constexpr std::array<std::pair<std::string_view, const char*>, 6> kSandboxRoutes{
    {{kProcessService, "e2b_commands"},
     {kFileService, "e2b_files"},
     {"files", "e2b_files"},
     {"execute", "e2b_code"},
     {"contexts", "e2b_code"},
     {"health", "e2b_control"}}};

const char* sandbox_route_of(std::string_view segment) {
  const auto* found =
      std::ranges::find(kSandboxRoutes, segment, [](const auto& route) { return route.first; });
  return found == kSandboxRoutes.end() ? nullptr : found->second;
}

// It has at least one.
std::vector<std::string> segments_of(const HttpRequest& request) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(request.path(), '/'))
    segments.push_back(percent_decoded(segment));
  if (segments.empty()) segments.emplace_back();
  return segments;
}

std::string credential_in(const HttpRequest& request, const char* header) {
  return request.headers.get(header).substr(0, kLongestCredential);
}

std::string signature_of(std::string_view text) {
  std::string hash(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(reinterpret_cast<unsigned char*>(hash.data()),
                     reinterpret_cast<const unsigned char*>(text.data()), text.size());
  std::string signature = "v1_" + to_base64(hash);
  std::erase(signature, '=');
  return signature;
}

// The cause may name the host's files, so a stranger is not told it.
Failure hide_cause(HttpExchange& exchange, const Error& error) {
  exchange.notes["error"] = error.describe();
  return fail(ErrorKind::disconnected, "the server cannot check credentials now",
              "its log says why");
}

struct PortName {
  std::string id;
  std::string port;
  std::string host_token;
};

// From E2B's routing headers, or else from a host name PORT-ID[.TOKEN].DOMAIN.
std::optional<PortName> port_named_by(const HttpRequest& request) {
  if (std::string id = credential_in(request, "e2b-sandbox-id"); !id.empty())
    return PortName{std::move(id), request.headers.get("e2b-sandbox-port")};
  const std::string host = lowercase(request.headers.get("host"));
  const std::vector<std::string_view> labels = split(host, '.');
  const std::size_t dash = labels.size() < 2 ? std::string::npos : labels[0].find('-');
  if (dash == std::string::npos || !is_random_id(labels[0].substr(dash + 1), "ws"))
    return std::nullopt;
  return PortName{std::string(labels[0].substr(dash + 1)), std::string(labels[0].substr(0, dash)),
                  std::string(labels[1])};
}

}  // namespace

bool Front::is_meant(const HttpRequest& request) {
  const std::string first = segments_of(request)[0];
  return sandbox_route_of(first) != nullptr || first == "sandboxes" || first == "v2" ||
         !request.headers.get("x-api-key").empty() ||
         !request.headers.get("e2b-sandbox-id").empty();
}

Subject Subject::of(const HttpRequest& request) {
  std::vector<std::string> path = segments_of(request);
  if (std::string id = credential_in(request, "e2b-sandbox-id");
      !id.empty() || sandbox_route_of(path[0]) != nullptr)
    return {Kind::sandbox, std::move(id), true};
  if (path.size() > 1 && path[0] == "v2") path.erase(path.begin());
  if (path.size() > 1 && path[0] == "sandboxes") return {Kind::sandbox, path[1]};
  const std::string route = cat(request.method, ' ', path[0]);
  if (path.size() == 2 && route == "DELETE templates") return {Kind::snapshot, path[1]};
  if (route == "GET sandboxes" || route == "GET snapshots") return {Kind::listing};
  return {route == "POST sandboxes" ? Kind::creation : Kind::other};
}

Protocol Front::prepare(HttpExchange& exchange) {
  const std::string first = segments_of(exchange.request)[0];
  const Protocol protocol =
      first == kProcessService || first == kFileService ? Protocol::connect : Protocol::rest;
  const char* route = sandbox_route_of(first);
  exchange.use_error_body(error_body_of(protocol));
  exchange.notes["route"] = route != nullptr ? route : "e2b_control";
  return protocol;
}

void Front::serve(HttpExchange& exchange, const ClusterView& cluster) {
  const Protocol protocol = prepare(exchange);
  const std::vector<std::string> path = segments_of(exchange.request);
  const auto served = Subject::of(exchange.request).has_token
                          ? serve_with_token(exchange, path)
                          : serve_with_key(exchange, path, cluster);
  if (!served) refuse(exchange, protocol, served.error());
}

Result<std::int64_t> Front::holds(HttpExchange& exchange, const std::string& name) {
  const auto time_of = [](const Result<Sandbox>& found) -> Result<std::int64_t> {
    if (found) return found->info.created;
    if (found.error().kind == ErrorKind::not_found || status_of(found.error()) == 401) return 0;
    return fail(found.error());
  };
  const Subject subject = Subject::of(exchange.request);
  if (subject.has_token) {
    const auto entered = identify(exchange.request, segments_of(exchange.request));
    return time_of(entered ? Result<Sandbox>(entered->sandbox) : fail(entered.error()));
  }
  const Principal principal = TRY(authenticate(exchange));
  const Request request{exchange, settings_, sandboxes_, processes_, principal.key, principal.link};
  if (subject.kind == Subject::Kind::sandbox)
    return time_of(sandboxes_.find(principal.link, subject.id));
  if (!name.empty()) return time_of(find_snapshot(request, name));
  const auto made = TRY(find_made_with(request, exchange.request.headers.get("idempotency-key")));
  return made ? made->info.created : 0;
}

Result<Principal> Front::authenticate(HttpExchange& exchange) {
  auto principal = sign_in_({.secret = credential_in(exchange.request, "x-api-key")});
  if (!principal && principal.error().kind != ErrorKind::not_found)
    return hide_cause(exchange, principal.error());
  if (!principal)
    return unauthenticated(principal.error().message,
                           "ask the server's operator for one, and send it as X-API-KEY");
  if (principal->key) exchange.notes["key"] = principal->key->name;
  return principal;
}

Result<> Front::serve_with_key(HttpExchange& exchange, Path path, const ClusterView& cluster) {
  const Principal principal = TRY(authenticate(exchange));
  TRY(learn_body_length(exchange));
  const auto admission = principal.admit(exchange, Principal::Load::call);
  if (!admission) return {};
  return serve_control(
      {exchange, settings_, sandboxes_, processes_, principal.key, principal.link, cluster}, path);
}

Result<> Front::serve_with_token(HttpExchange& exchange, Path path) {
  auto entered = identify(exchange.request, path);
  if (!entered && status_of(entered.error()) != 401 && entered.error().kind != ErrorKind::not_found)
    return hide_cause(exchange, entered.error());
  auto [principal, sandbox] = TRY(std::move(entered));
  exchange.notes["workspace_id"] = sandbox.id();
  if (principal.key) exchange.notes["key"] = principal.key->name;
  const bool is_streamed = path[0] == "files" || path.back() == "StreamInput";
  if (!is_streamed) TRY(learn_body_length(exchange));
  const auto admission = principal.admit(
      exchange, is_streamed ? Principal::Load::streamed_body : Principal::Load::call);
  if (!admission) return {};
  // The daemon would let a viewer run the file helper.
  if (principal.key) TRY(check_role(*principal.key, Role::developer, "using a sandbox"));
  TRY(check_user(exchange.request));
  if (sandbox.is_paused()) {
    const auto seconds = parse_number<std::uint32_t>(sandbox.label(label::kAutoResume));
    if (!seconds || path[0] == "health")
      return sandbox_is_gone(sandbox.id(), "it is paused, so connect to it first");
    sandbox = TRY(sandboxes_.keep_running(sandbox, *seconds));
  }
  const Request request{exchange, settings_, sandboxes_, processes_, principal.key, principal.link};
  if (path[0] == "execute" || path[0] == "contexts") return serve_code(request, sandbox, path);
  if (path.size() == 2 && path[0] == kProcessService)
    return serve_process(request, sandbox, path[1]);
  if (path.size() == 2 && path[0] == kFileService)
    return serve_filesystem(request, sandbox, path[1]);
  if (path.size() == 1 && path[0] == "files") return serve_file_content(request, sandbox);
  if (path[0] != "health")
    return not_served("this path of a sandbox", "its own ports are at getHost(port)");
  exchange.respond({204});
  return {};
}

Result<Front::Entered> Front::identify(const HttpRequest& request, Path path) {
  const std::string id = credential_in(request, "e2b-sandbox-id");
  const std::string access = credential_in(request, "x-access-token");
  const std::string traffic = credential_in(request, kTrafficHeader);
  if (!id.empty() && !access.empty()) return enter(id, purpose::kAccess, access);
  if (!id.empty() && !traffic.empty() && path[0] == "contexts")
    return enter(id, purpose::kTraffic, traffic);
  if (path.size() == 1 && path[0] == "files" && !Query::of(request)["signature"].empty())
    return enter_by_signature(request);
  return unauthenticated("this path needs a sandbox's id and token",
                         "send E2b-Sandbox-Id and X-Access-Token");
}

// A wrong token gets the answer that a made-up id gets.
Result<Front::Entered> Front::enter(const std::string& id, const char* use,
                                    const std::string& token) {
  auto principal = sign_in_({.secret = token, .workspace_id = id, .purpose = use});
  auto sandbox = principal ? sandboxes_.find(principal->link, id) : fail(principal.error());
  // The daemon has checked the token too, unless the server asks for no key.
  if (sandbox && is_same_secret(token, sandbox->token_for(use)))
    return Entered{std::move(*principal), std::move(*sandbox)};
  if (sandbox || sandbox.error().kind == ErrorKind::not_found) return sandbox_is_gone(id);
  return fail(sandbox.error());
}

Result<Front::Entered> Front::enter_by_signature(const HttpRequest& request) {
  const Query query = Query::of(request);
  const std::string expiry = query["signature_expiration"];
  const std::string signature = query["signature"];
  // With a colon in it, the user could take over the end of a signed path.
  if (query["username"].contains(':'))
    return unauthenticated("the user's name is wrong", "leave it out");
  if (!expiry.empty() &&
      parse_number<std::int64_t>(expiry).value_or(0) < unix_milliseconds() / 1000)
    return unauthenticated("the URL has expired", "sign a new one");
  const std::string start =
      cat(query["path"], request.method == "GET" ? ":read:" : ":write:", query["username"], ':');
  for (const auto& [id, token] : start.size() <= std::size_t{2} * PATH_MAX
                                     ? sandboxes_.known()
                                     : std::vector<Sandboxes::Known>{}) {
    const std::string access = derive_token(token, purpose::kAccess);
    if (is_same_secret(signature,
                       signature_of(cat(start, access, expiry.empty() ? "" : ":", expiry))))
      return enter(id, purpose::kAccess, access);
  }
  return unauthenticated("the signature fits no sandbox",
                         "if the server has restarted, connect to the sandbox first");
}

Result<> Front::check_user(const HttpRequest& request) const {
  constexpr std::string_view kScheme = "Basic ";
  std::string user = Query::of(request)["username"];
  if (const std::string given = request.headers.get("authorization"); given.starts_with(kScheme)) {
    user = TRY(from_base64(given.substr(kScheme.size())));
    user.erase(std::min(user.find(':'), user.size()));
  }
  if (user.empty() || user == "user" || (user == "root" && settings_.as_root)) return {};
  return not_served(
      cat("the Unix user '", user.substr(0, 64), "'"),
      user == "root"
          ? "leave it out, or have the operator start the server with --rootfs and --as-root"
          : "a sandbox has one user, so leave it out");
}

Result<Front::Entered> Front::enter_public(const std::string& id) {
  for (const Sandboxes::Known& known : sandboxes_.known()) {
    if (known.id != id) continue;
    auto entered = enter(id, purpose::kTraffic, derive_token(known.token, purpose::kTraffic));
    if (entered && entered->sandbox.label(label::kPorts) == "public") return entered;
  }
  return sandbox_is_gone(id);
}

std::string Front::sandbox_with_port(const HttpRequest& request) {
  return port_named_by(request).value_or(PortName{}).id;
}

Result<std::optional<Port>> Front::find_port(HttpRequest& request, const std::string& token) {
  const std::optional<PortName> name = port_named_by(request);
  if (!name) return std::nullopt;
  const std::uint16_t port = TRY(parse_port(name->port));
  const std::string traffic = token.empty() ? credential_in(request, kTrafficHeader) : token;
  for (const char* header : {kTrafficHeader, "e2b-sandbox-id", "e2b-sandbox-port"})
    request.headers.remove(header);
  auto entered = traffic.empty() ? enter(name->id, purpose::kHost, name->host_token)
                                 : enter(name->id, purpose::kTraffic, traffic);
  if (!entered) entered = enter_public(name->id);
  if (!entered) {
    return unauthenticated(
        "this opens no running sandbox's port",
        "send its traffic token as E2B-Traffic-Access-Token, or as ?sandbox_token=TOKEN");
  }
  if (request.headers.get("x-access-token") == entered->sandbox.token_for(purpose::kAccess))
    request.headers.remove("x-access-token");
  return Port{std::move(entered->principal), {.workspace_id = name->id, .port = port}};
}

}  // namespace sandboxd::e2b
