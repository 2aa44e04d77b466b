// E2B's API, as a front to the daemon. docs/e2b.md says what is served.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mcp/e2b/routes.h"

namespace sandboxd::e2b {

// Who has sent a request.
struct Principal {
  enum class Load : std::uint8_t { call, streamed_body, port };

  std::optional<KeyInfo> key;
  Link link;
  // Counts the request against the key's limits for as long as the result is held. Past those
  // limits it answers the request, and gives null.
  std::function<std::shared_ptr<void>(HttpExchange&, Load)> admit;
};

// Wrong credentials give ErrorKind::not_found.
using SignIn = std::function<Result<Principal>(const SignInRequest&)>;

// What a request is about, as far as its head says.
struct Subject {
  enum class Kind : std::uint8_t { other, creation, listing, sandbox, snapshot };

  Kind kind = Kind::other;
  // Empty for a signed URL. For a snapshot, it may be a name.
  std::string id;
  // It is sent with a sandbox's token, and not with a key.
  bool has_token = false;

  [[nodiscard]] static Subject of(const HttpRequest& request);
};

struct Port {
  Principal principal;
  ConnectRequest connect;
};

// Safe from any thread.
class Front {
 public:
  Front(Settings settings, SignIn sign_in)
      : settings_(std::move(settings)), sign_in_(std::move(sign_in)) {}

  // Whether a request for a path that MCP does not have is meant for this front.
  [[nodiscard]] static bool is_meant(const HttpRequest& request);
  void serve(HttpExchange& exchange, const ClusterView& cluster = {});
  // Makes the exchange give its errors as this request's sender reads them.
  static Protocol prepare(HttpExchange& exchange);
  // Who has sent a request that takes a key.
  Result<Principal> authenticate(HttpExchange& exchange);
  [[nodiscard]] const Settings& settings() const { return settings_; }
  // If this server has what the request is about, the time when that was made, or else 0. For a
  // creation, that is the snapshot `name`, or with no name the sandbox of its idempotency key.
  Result<std::int64_t> holds(HttpExchange& exchange, const std::string& name);

  // The id of the sandbox whose port the request names, or empty.
  [[nodiscard]] static std::string sandbox_with_port(const HttpRequest& request);
  // For the web proxy. It gives nothing unless the request names a sandbox's port, and takes the
  // sandbox's tokens out of the request. `token` is the one that a browser has sent, if any.
  Result<std::optional<Port>> find_port(HttpRequest& request, const std::string& token);

 private:
  struct Entered {
    Principal principal;
    Sandbox sandbox;
  };

  Result<> serve_with_key(HttpExchange& exchange, Path path, const ClusterView& cluster);
  Result<> serve_with_token(HttpExchange& exchange, Path path);
  Result<Entered> identify(const HttpRequest& request, Path path);
  Result<Entered> enter(const std::string& id, const char* use, const std::string& token);
  Result<Entered> enter_by_signature(const HttpRequest& request);
  Result<Entered> enter_public(const std::string& id);
  [[nodiscard]] Result<> check_user(const HttpRequest& request) const;

  const Settings settings_;
  const SignIn sign_in_;
  Sandboxes sandboxes_;
  Processes processes_;
};

}  // namespace sandboxd::e2b
