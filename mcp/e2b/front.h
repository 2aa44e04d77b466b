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
  void serve(HttpExchange& exchange);

  // For the web proxy. It gives nothing unless the request names a sandbox's port, and takes the
  // sandbox's tokens out of the request. `token` is the one that a browser has sent, if any.
  Result<std::optional<Port>> find_port(HttpRequest& request, const std::string& token);

 private:
  struct Entered {
    Principal principal;
    Sandbox sandbox;
  };

  Result<> serve_with_key(HttpExchange& exchange, Path path);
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
