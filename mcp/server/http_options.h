#pragma once

#include "cli/command_line.h"
#include "ipc/sockets.h"
#include "mcp/e2b/routes.h"
#include "mcp/http/byte_stream.h"
#include "mcp/http/http_message.h"
#include "policy/url.h"

namespace sandboxd::mcp {

// Where the server listens, and the host names that it answers to.
struct HttpSite {
  Fd listener;
  Fd web_listener;
  std::uint16_t web_port = 0;
  std::optional<TlsIdentity> tls;
  bool needs_key = true;
  // Origins, with no path. The first is the one that the server advertises.
  std::vector<Url> origins;
  // With a host that starts with "*.", each app has an origin of its own.
  Url web_origin;
  // Set if it serves E2B's API.
  std::optional<e2b::Settings> e2b;

  // Protects against DNS rebinding, and against pages of other origins, which include a workspace's
  // web apps.
  [[nodiscard]] Result<> check_host_and_origin(const HttpHeaders& headers) const;
};

class HttpOptions {
 public:
  void add_to(CommandLine& command_line);
  [[nodiscard]] bool is_given() const { return place_.has_value(); }
  [[nodiscard]] bool needs_key() const { return place_ && !no_auth_; }
  [[nodiscard]] const std::vector<std::string>& templates() const { return templates_; }
  // Returns nullopt without --http. Refuses options that would leave the server unprotected.
  [[nodiscard]] Result<std::optional<HttpSite>> open() const;

 private:
  [[nodiscard]] Result<> check_exposure(const Address& address) const;
  Result<> open_web_port(HttpSite& site, const Address& address) const;

  std::optional<std::string> place_;
  std::optional<std::string> certificate_;
  std::optional<std::string> key_;
  std::optional<std::string> web_port_;
  std::optional<std::string> web_url_;
  std::vector<std::string> public_urls_;
  std::vector<std::string> templates_;
  bool serves_e2b_ = false;
  bool behind_proxy_ = false;
  bool no_auth_ = false;
};

}  // namespace sandboxd::mcp
