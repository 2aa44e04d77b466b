#pragma once

#include <list>

#include "mcp/e2b/front.h"
#include "mcp/http/http_server.h"
#include "policy/url.h"

namespace sandboxd::mcp {

class Tenant;

// A reverse proxy from browsers to the workspaces' web apps. Each app's URL has a token that opens
// only that app. A browser exchanges the token for a cookie. The app sees neither of them.
class WebProxy {
 public:
  explicit WebProxy(Url origin) : origin_(std::move(origin)) {}

  // Makes the job's web app reachable, and returns its URL.
  std::string share(const std::weak_ptr<Tenant>& tenant, const std::string& job_id);
  // The tag of the node that has the app or the port. It is empty if the request names no node.
  [[nodiscard]] static std::string node_tag_of(HttpRequest request);
  // With `e2b`, it leads to the ports of that front's sandboxes too.
  void serve(HttpExchange& exchange, e2b::Front* e2b);

 private:
  struct App {
    std::string token;
    std::weak_ptr<Tenant> tenant;
    std::string job_id;
    std::string host;
  };

  [[nodiscard]] bool is_shared_origin() const { return !origin_.host.starts_with('*'); }
  std::optional<App> find(const std::string& token, const std::string& host);

  void serve_port(HttpExchange& exchange, const e2b::Port& port,
                  const std::string& from_query) const;

  const Url origin_;
  std::mutex mutex_;
  // The newest is first.
  std::list<App> apps_;
};

}  // namespace sandboxd::mcp
