#pragma once

#include <list>

#include "mcp/http/http_server.h"
#include "mcp/protocol/session.h"

namespace sandboxd::mcp {

// Streamable HTTP for the clients of one principal, with sessions (up to 2025-11-25) and without
// (2026-07-28). The caller must have checked the request's origin and API key.
class HttpEndpoint {
 public:
  explicit HttpEndpoint(const ServerDescription& server) : server_(server) {}

  void serve(HttpExchange& exchange);
  // Whether the request only cancels or answers work in progress, and starts none. This may read
  // the body, if it is short.
  [[nodiscard]] static bool only_ends_work(HttpExchange& exchange);
  // Cancels each call in progress, with an error that says the server is stopping.
  void stop();

 private:
  void post(HttpExchange& exchange);
  void end_session(HttpExchange& exchange);
  // If there is no such session, sends an error response and returns null.
  std::shared_ptr<Session> find_session(HttpExchange& exchange);
  // Returns false if the endpoint has been stopped.
  bool handle(Session& session, Session::Work work);
  std::string keep(std::shared_ptr<Session> session);

  const ServerDescription& server_;
  // Shared by requests without a session, because a question's answer arrives in a later request.
  std::shared_ptr<ConsentPrompter> consent_ = std::make_shared<ConsentPrompter>();
  std::mutex mutex_;
  bool stopped_ = false;
  std::list<Session*> at_work_;
  // Most recently used first.
  std::list<std::pair<std::string, std::shared_ptr<Session>>> sessions_;
};

}  // namespace sandboxd::mcp
