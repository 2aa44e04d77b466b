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

 private:
  void post(HttpExchange& exchange);
  void end_session(HttpExchange& exchange);
  // Null, with the request answered, if there is none.
  std::shared_ptr<Session> find_session(HttpExchange& exchange);
  std::string keep(std::shared_ptr<Session> session);

  const ServerDescription& server_;
  // For requests with no session, since the answer to a question comes in another.
  std::shared_ptr<ConsentDesk> consent_ = std::make_shared<ConsentDesk>();
  std::mutex mutex_;
  // The last used is first.
  std::list<std::pair<std::string, std::shared_ptr<Session>>> sessions_;
};

}  // namespace sandboxd::mcp
