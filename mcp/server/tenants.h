#pragma once

#include "base/names.h"
#include "mcp/cluster/routers.h"
#include "mcp/protocol/http_endpoint.h"
#include "mcp/server/server_factory.h"
#include "mcp/server/web_proxy.h"

namespace sandboxd::mcp {

// The server's state for one API key. No two keys share any of it.
class Tenant {
 public:
  // Without the key's secret, its links cannot sign in, and it only counts the key's requests.
  Tenant(std::optional<KeyInfo> key, bool has_secret, std::shared_ptr<Links> links,
         ServerDescription server);

  [[nodiscard]] bool has_secret() const { return has_secret_; }

  [[nodiscard]] const std::optional<KeyInfo>& key() const { return key_; }
  [[nodiscard]] DaemonLink& link() const { return links_->daemon; }
  [[nodiscard]] HttpEndpoint& endpoint() { return endpoint_; }
  [[nodiscard]] cluster::McpClient as_cluster_client() {
    return {key_ ? key_->name : "", server_, endpoint_, link(), whereabouts_};
  }

  // Each lane has its own limits, so that a web app's visitors cannot starve its owner's calls.
  enum class Lane : std::uint8_t { calls, web, e2b };
  // The request counts as in progress for as long as this is held.
  using Admission = std::shared_ptr<void>;
  // If the request exceeds the key's limits, sends an error response and returns null.
  // A body that is streamed takes no memory to speak of.
  Admission admit(HttpExchange& exchange, Lane lane, bool streams_body = false);
  // Counts the extra messages of a batch against the rate limit.
  void charge(std::size_t requests);
  [[nodiscard]] Clock::duration unused_for();

 private:
  struct Use {
    // The level of a leaky bucket: each request adds one, and it drains at the key's rate.
    double debt = 0;
    Clock::time_point last_request = Clock::now();
    std::size_t in_progress = 0;
    std::size_t memory = 0;
  };
  struct Refusal {
    std::string message;
    std::chrono::seconds retry_after{1};
  };

  std::optional<Refusal> try_admit(Lane lane, std::size_t memory);

  const std::optional<KeyInfo> key_;
  const bool has_secret_;
  const std::shared_ptr<Links> links_;
  const ServerDescription server_;
  HttpEndpoint endpoint_{server_, !own_node_tag().empty()};

  std::mutex mutex_;
  std::array<Use, 3> lanes_;
  cluster::Whereabouts whereabouts_;
};

[[nodiscard]] e2b::Principal principal_of(const std::shared_ptr<Tenant>& tenant);

class Tenants {
 public:
  Tenants(const ServerFactory& factory, WebProxy& web_proxy)
      : factory_(factory),
        web_proxy_(web_proxy),
        anonymous_link_([&factory] { return factory.launcher.connect(); }) {}

  // Asks the daemon each time, so that a revoked key stops working at once. An unknown key gives
  // ErrorKind::not_found.
  Result<std::shared_ptr<Tenant>> with_secret(const std::string& secret);
  // The single tenant that all clients share under --no-auth.
  Result<std::shared_ptr<Tenant>> no_auth_tenant();
  // For E2B's API, where a sandbox's token can stand for its key.
  Result<e2b::Principal> sign_in(const SignInRequest& credentials);
  // The daemon connections that have not signed in with a key.
  [[nodiscard]] DaemonLink& anonymous_link() { return anonymous_link_; }
  void close_idle_connections();
  void cancel_calls();

 private:
  Result<std::shared_ptr<Tenant>> find_or_make(const std::optional<KeyInfo>& key,
                                               const std::string& secret);

  [[nodiscard]] DaemonLink::Connect connect_with(const SignInRequest& credentials) const;

  const ServerFactory& factory_;
  WebProxy& web_proxy_;
  DaemonLink anonymous_link_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Tenant>> tenants_;
};

}  // namespace sandboxd::mcp
