#include "mcp/server/tenants.h"

#include <cmath>

#include "wire/client.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kMostInProgress = 128;
constexpr std::chrono::minutes kAbsence{30};

}  // namespace

Tenant::Tenant(std::optional<KeyInfo> key, std::shared_ptr<Links> links, ServerDescription server)
    : key_(std::move(key)),
      links_(std::move(links)),
      server_(std::move(server)),
      allowance_(key_ ? static_cast<double>(key_->limits.requests_per_minute) : 0) {}

std::optional<std::chrono::seconds> Tenant::spend_request() {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double, std::chrono::minutes::period> minutes =
      now - std::exchange(last_request_, now);
  if (!key_) return std::nullopt;
  const auto rate = static_cast<double>(key_->limits.requests_per_minute);
  allowance_ = std::min(rate, allowance_ + (minutes.count() * rate));
  if (allowance_ < 1)
    return std::chrono::seconds(std::lround(std::ceil((1 - allowance_) * 60 / rate)));
  --allowance_;
  return std::nullopt;
}

Tenant::Admission Tenant::admit(HttpExchange& exchange, Lane lane) {
  std::unique_lock lock(mutex_);
  std::size_t& count = in_progress_.at(std::to_underlying(lane));
  const std::optional<std::chrono::seconds> wait = spend_request();
  if (!wait && count < kMostInProgress) {
    ++count;
    exchange.trust();
    return {this, [this, &count](void* /*tenant*/) {
              const std::scoped_lock leaving(mutex_);
              --count;
            }};
  }
  lock.unlock();
  const std::chrono::seconds retry_after = wait.value_or(std::chrono::seconds(1));
  const std::string message =
      wait ? cat("the key '", key_->name, "' may make ",
                 count_of(key_->limits.requests_per_minute, "request"), " a minute")
           : cat(kMostInProgress, " requests are in progress already");
  exchange.refuse(429,
                  {.message = message, .remedy = "try again in " + format_duration(retry_after)},
                  {{{"Retry-After", cat(retry_after.count())}}});
  return nullptr;
}

Clock::duration Tenant::unused_for() {
  const std::scoped_lock lock(mutex_);
  return Clock::now() - last_request_;
}

Result<std::shared_ptr<Tenant>> Tenants::with_secret(const std::string& secret) {
  return find_or_make(TRY(lobby_.ask<KeyInfo>({}, SignInRequest{secret, true})), secret);
}

Result<std::shared_ptr<Tenant>> Tenants::everyone() { return find_or_make(std::nullopt, ""); }

Result<std::shared_ptr<Tenant>> Tenants::find_or_make(const std::optional<KeyInfo>& key,
                                                      const std::string& secret) {
  const std::string name = key ? key->name : kLocalOwner;
  const std::scoped_lock lock(mutex_);
  // A new key may have the name of one that was revoked.
  if (const auto found = tenants_.find(name);
      found != tenants_.end() && found->second->key() == key)
    return found->second;

  const auto itself = std::make_shared<std::weak_ptr<Tenant>>();
  ToolOptions options = offer_.tools;
  options.key = key;
  options.share_web_app = [this, itself](const std::string& job_id) {
    return web_proxy_.share(*itself, job_id);
  };
  const auto connect = [this, secret]() -> Result<Fd> {
    Fd connection = TRY(offer_.launcher.connect());
    if (!secret.empty()) TRY(call<KeyInfo>(connection, SignInRequest{secret}));
    return connection;
  };
  const auto links = std::make_shared<Links>(
      connect, DaemonLink::Sharing{"http", key ? key->prefix() : ""}, offer_.python);
  const auto tenant = std::make_shared<Tenant>(key, links, TRY(offer_.server_for(links, options)));
  tenants_[name] = tenant;
  *itself = tenant;
  return tenant;
}

void Tenants::let_the_absent_go_idle() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, tenant] : tenants_) {
    if (tenant->unused_for() > kAbsence) tenant->link().close_idle();
  }
}

}  // namespace sandboxd::mcp
