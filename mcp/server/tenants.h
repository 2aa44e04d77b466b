#pragma once

#include "mcp/protocol/http_endpoint.h"
#include "mcp/server/offer.h"
#include "mcp/server/web_proxy.h"

namespace sandboxd::mcp {

// All that the server holds for one key. No two keys share any of it.
class Tenant {
 public:
  Tenant(std::optional<KeyInfo> key, std::shared_ptr<Links> links, ServerDescription server);

  [[nodiscard]] const std::optional<KeyInfo>& key() const { return key_; }
  [[nodiscard]] DaemonLink& link() const { return links_->daemon; }
  [[nodiscard]] HttpEndpoint& endpoint() { return endpoint_; }

  // Each is limited apart, so that a web app's visitors cannot crowd out its owner's calls.
  enum class Lane : std::uint8_t { calls, web };
  // The request counts as in progress for as long as this is held.
  using Admission = std::shared_ptr<void>;
  // Null, with the request answered, if it is past the key's limits.
  Admission admit(HttpExchange& exchange, Lane lane);
  // For the further messages of a batch.
  void charge(std::size_t requests);
  [[nodiscard]] Clock::duration unused_for();

 private:
  struct Use {
    // Requests that have been made, less those that time has paid off.
    double debt = 0;
    Clock::time_point last_request = Clock::now();
    std::size_t in_progress = 0;
    std::size_t memory = 0;
  };
  struct Refusal {
    std::string message;
    std::chrono::seconds retry_after{1};
  };

  std::optional<Refusal> take_place(Use& use, std::size_t memory);

  const std::optional<KeyInfo> key_;
  const std::shared_ptr<Links> links_;
  const ServerDescription server_;
  HttpEndpoint endpoint_{server_};

  std::mutex mutex_;
  std::array<Use, 2> lanes_;
};

class Tenants {
 public:
  Tenants(const Offer& offer, WebProxy& web_proxy)
      : offer_(offer),
        web_proxy_(web_proxy),
        lobby_([&offer] { return offer.launcher.connect(); }) {}

  // It asks the daemon each time, so a key that is revoked stops working at once. A wrong one gives
  // ErrorKind::not_found.
  Result<std::shared_ptr<Tenant>> with_secret(const std::string& secret);
  // For --no-auth.
  Result<std::shared_ptr<Tenant>> everyone();
  // Connections that have not signed in.
  [[nodiscard]] DaemonLink& lobby() { return lobby_; }
  void let_the_absent_go_idle();
  void cancel_calls();

 private:
  Result<std::shared_ptr<Tenant>> find_or_make(const std::optional<KeyInfo>& key,
                                               const std::string& secret);

  const Offer& offer_;
  WebProxy& web_proxy_;
  DaemonLink lobby_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Tenant>> tenants_;
};

}  // namespace sandboxd::mcp
