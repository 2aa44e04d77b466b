#pragma once

#include <list>

#include "mcp/http/http_server.h"
#include "mcp/protocol/session.h"

namespace sandboxd::mcp {

// Streamable HTTP for the clients of one principal, with sessions (up to 2025-11-25) and without
// (2026-07-28). The caller must have checked the request's origin and API key.
class HttpEndpoint {
 public:
  // With `shares_sessions`, a session's id holds its terms, so that any node can serve it.
  explicit HttpEndpoint(const ServerDescription& server, bool shares_sessions = false)
      : server_(server), shares_sessions_(shares_sessions) {}

  void serve(HttpExchange& exchange, const Session::RunTool& run_tool = {});
  // Whether the request only cancels or answers work in progress, and starts none. This may read
  // the body, if it is short.
  [[nodiscard]] static bool only_ends_work(HttpExchange& exchange);
  // Cancels each call in progress, with an error that says the server is stopping.
  void stop();

 private:
  void post(HttpExchange& exchange, const Session::RunTool& run_tool);
  void end_session(HttpExchange& exchange);
  // If there is no such session, sends an error response and returns null.
  std::shared_ptr<Session> find_session(HttpExchange& exchange);
  // Returns false if the endpoint has been stopped.
  bool handle(Session& session, Session::Work work);
  std::string keep(std::shared_ptr<Session> session);

  // It needs the lock.
  void add_session(const std::string& id, std::shared_ptr<Session> session);

  const ServerDescription& server_;
  const bool shares_sessions_;
  // Shared by requests without a session, because a question's answer arrives in a later request.
  std::shared_ptr<ConsentPrompter> consent_ = std::make_shared<ConsentPrompter>();
  std::mutex mutex_;
  bool stopped_ = false;
  std::list<Session*> at_work_;
  // Most recently used first. One that has ended is null, so that it is not taken up again.
  std::list<std::pair<std::string, std::shared_ptr<Session>>> sessions_;
};

}  // namespace sandboxd::mcp
