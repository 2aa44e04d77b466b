#pragma once

#include <functional>
#include <string>

#include "mcp/cluster/nodes.h"

namespace sandboxd::cluster {

struct Forwarding {
  // The body is in the request already. Otherwise it is passed on as it arrives.
  bool has_body = false;
  bool is_web = false;
  // For kExpectsHeader.
  std::string expects;
  // If set, it gives the event that ends a stream of server-sent events whose node was lost.
  std::function<std::string(const Error&)> last_event;
};

// Passes the request to a node, once, and its response to the client. It gives false, with nothing
// done, if the node lacks what was expected. After an error the caller answers, unless a response
// has begun.
Result<bool> forward(Nodes& nodes, HttpExchange& exchange, const std::string& node,
                     const Forwarding& how);

// A request that has the client's method, target and headers, and no body.
[[nodiscard]] HttpRequest head_for_peer(const HttpRequest& request);

// Forwards a request for a web app that is on another node. False if it is this node's.
[[nodiscard]] bool forward_web(Nodes& nodes, HttpExchange& exchange, std::string_view tag);

}  // namespace sandboxd::cluster
