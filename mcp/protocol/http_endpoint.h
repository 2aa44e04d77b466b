#pragma once

#include <list>

#include "mcp/protocol/http_server.h"
#include "mcp/protocol/session.h"

namespace sandboxd::mcp {

// Streamable HTTP, in both eras, for the clients of one principal. Whoever calls it has checked the
// request's origin and key.
class HttpEndpoint {
 public:
  explicit HttpEndpoint(const ServerDescription& server) : server_(server) {}

  void serve(HttpExchange& exchange);
  // It ends or answers work in progress, and starts none. A short body is read to tell.
  [[nodiscard]] static bool only_ends_work(HttpExchange& exchange);
  // Each call in progress is answered with an error that says so.
  void stop();

 private:
  void post(HttpExchange& exchange);
  void end_session(HttpExchange& exchange);
  // Null, with the request answered, if there is none.
  std::shared_ptr<Session> find_session(HttpExchange& exchange);
  // Gives false if the endpoint has been stopped.
  bool carry_out(Session& session, Session::Work work);
  std::string keep(std::shared_ptr<Session> session);

  const ServerDescription& server_;
  // For requests with no session, since the answer to a question comes in another.
  std::shared_ptr<ConsentDesk> consent_ = std::make_shared<ConsentDesk>();
  std::mutex mutex_;
  bool stopped_ = false;
  std::list<Session*> at_work_;
  // The last used is first.
  std::list<std::pair<std::string, std::shared_ptr<Session>>> sessions_;
};

}  // namespace sandboxd::mcp
