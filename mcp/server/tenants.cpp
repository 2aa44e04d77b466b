#include "mcp/server/tenants.h"

#include <cmath>

#include "client/client.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kMostInProgress = 128;
constexpr std::size_t kMostMemory = 64 * kMiB;
constexpr std::chrono::minutes kTenantIdleTimeout{30};

// Estimates the most memory that the request's body can take once it is parsed.
std::size_t memory_for(const HttpRequest& request) {
  constexpr std::size_t kLargestTree = 2 * kMiB;
  if (!request.headers.get("transfer-encoding").empty()) return kMostMemory / 4;
  const std::size_t size =
      parse_number<std::uint32_t>(request.headers.get("content-length")).value_or(0);
  return std::min({size * 32, size + kLargestTree, kMostMemory / 2});
}

}  // namespace

Tenant::Tenant(std::optional<KeyInfo> key, bool has_secret, std::shared_ptr<Links> links,
               ServerDescription server)
    : key_(std::move(key)),
      has_secret_(has_secret),
      links_(std::move(links)),
      server_(std::move(server)) {}

std::optional<Tenant::Refusal> Tenant::try_admit(Lane lane, std::size_t memory) {
  Use& use = lanes_.at(std::to_underlying(lane));
  // Each of E2B's sandboxes may hold a few streams open for as long as it lasts.
  const std::uint64_t streams = key_ ? 4 * key_->limits.workspaces : UINT32_MAX;
  const std::uint64_t most_in_progress = kMostInProgress + (lane == Lane::e2b ? streams : 0);
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double, std::chrono::minutes::period> minutes =
      now - std::exchange(use.last_request, now);
  if (key_) {
    const std::uint64_t limit = key_->limits.requests_per_minute;
    const auto rate = static_cast<double>(limit);
    use.debt = std::max(0.0, use.debt - (minutes.count() * rate));
    if (const double excess = use.debt + 1 - rate; excess > 0) {
      return Refusal{
          cat("the key '", key_->name, "' may make ", count_of(limit, "request"), " a minute"),
          std::chrono::seconds(std::lround(std::ceil(excess * 60 / rate)))};
    }
    ++use.debt;
  }
  if (use.in_progress >= most_in_progress || use.memory + memory > kMostMemory)
    return Refusal{"too many requests, or too large ones, are in progress already"};
  ++use.in_progress;
  use.memory += memory;
  return std::nullopt;
}

Tenant::Admission Tenant::admit(HttpExchange& exchange, Lane lane, bool streams_body) {
  Use& use = lanes_.at(std::to_underlying(lane));
  const std::size_t memory = streams_body ? 0 : memory_for(exchange.request);
  const std::optional<Refusal> refusal = try_admit(lane, memory);
  Admission admission;
  if (!refusal) {
    admission.reset(this, [this, &use, memory](void* /*tenant*/) {
      const std::scoped_lock lock(mutex_);
      --use.in_progress;
      use.memory -= memory;
    });
    if (exchange.trust()) return admission;
  }
  if (lane == Lane::calls && HttpEndpoint::only_ends_work(exchange))
    return std::make_shared<bool>();
  if (exchange.notes.contains("status")) return nullptr;
  const auto [message, retry_after] = refusal.value_or(Refusal{"the server is full"});
  exchange.refuse(refusal ? 429 : 503,
                  {.message = message, .remedy = "try again in " + format_duration(retry_after)},
                  {{{"Retry-After", cat(retry_after.count())}}});
  return nullptr;
}

void Tenant::charge(std::size_t requests) {
  const std::scoped_lock lock(mutex_);
  lanes_[std::to_underlying(Lane::calls)].debt += static_cast<double>(requests);
}

Clock::duration Tenant::unused_for() {
  const std::scoped_lock lock(mutex_);
  return Clock::now() - std::ranges::max(lanes_, {}, &Use::last_request).last_request;
}

Result<std::shared_ptr<Tenant>> Tenants::with_secret(const std::string& secret) {
  return find_or_make(TRY(anonymous_link_.ask<KeyInfo>({}, SignInRequest{secret, true})), secret);
}

Result<std::shared_ptr<Tenant>> Tenants::no_auth_tenant() { return find_or_make(std::nullopt, ""); }

e2b::Principal principal_of(const std::shared_ptr<Tenant>& tenant) {
  using Load = e2b::Principal::Load;
  return {tenant->key(), e2b::Link(tenant, &tenant->link()),
          [tenant](HttpExchange& exchange, Load load) {
            return tenant->admit(exchange,
                                 load == Load::port ? Tenant::Lane::web : Tenant::Lane::e2b,
                                 load == Load::streamed_body);
          }};
}

Result<e2b::Principal> Tenants::sign_in(const SignInRequest& credentials) {
  if (credentials.workspace_id.empty()) return principal_of(TRY(with_secret(credentials.secret)));
  SignInRequest check = credentials;
  check.only_check = true;
  const auto tenant = TRY(find_or_make(TRY(anonymous_link_.ask<KeyInfo>({}, check)), ""));
  e2b::Principal principal = principal_of(tenant);
  // The server has restarted, and has not been shown the key since.
  if (!tenant->has_secret())
    principal.link = std::make_shared<DaemonLink>(connect_with(credentials));
  return principal;
}

DaemonLink::Connect Tenants::connect_with(const SignInRequest& credentials) const {
  return [this, credentials]() -> Result<Fd> {
    Fd connection = TRY(factory_.launcher.connect());
    if (!credentials.secret.empty()) TRY(call<KeyInfo>(connection, credentials));
    return connection;
  };
}

Result<std::shared_ptr<Tenant>> Tenants::find_or_make(const std::optional<KeyInfo>& key,
                                                      const std::string& secret) {
  const std::string name = key ? key->name : kLocalOwner;
  const std::scoped_lock lock(mutex_);
  // Compare the whole key, because a new key may reuse the name of a revoked one.
  if (const auto found = tenants_.find(name); found != tenants_.end() &&
                                              found->second->key() == key &&
                                              (found->second->has_secret() || secret.empty()))
    return found->second;

  const auto weak_tenant = std::make_shared<std::weak_ptr<Tenant>>();
  ToolOptions options = factory_.tools;
  options.key = key;
  options.share_web_app = [this, weak_tenant](const std::string& job_id) {
    return web_proxy_.share(*weak_tenant, job_id);
  };
  const auto links = std::make_shared<Links>(connect_with({secret}),
                                             DaemonLink::Sharing{"http", key ? key->prefix() : ""},
                                             factory_.python);
  auto tenant = std::make_shared<Tenant>(key, !secret.empty(), links,
                                         TRY(factory_.server_for(links, options)));
  tenants_[name] = tenant;
  *weak_tenant = tenant;
  return tenant;
}

void Tenants::close_idle_connections() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, tenant] : tenants_) {
    if (tenant->unused_for() > kTenantIdleTimeout) tenant->link().close_idle();
  }
}

void Tenants::cancel_calls() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, tenant] : tenants_) tenant->endpoint().stop();
}

}  // namespace sandboxd::mcp
