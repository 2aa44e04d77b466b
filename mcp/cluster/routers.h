// Each router serves a request here, or passes it to the node that it is for. One that came from a
// peer is always served here, so no request makes more than one hop.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "mcp/cluster/nodes.h"
#include "mcp/e2b/front.h"
#include "mcp/protocol/http_endpoint.h"
#include "mcp/tools/daemon_link.h"

namespace sandboxd::cluster {

// Where one key's named and default workspaces were last found. The owner checks each use, so an
// entry that is out of date costs only a search. Safe from any thread.
class Whereabouts {
 public:
  [[nodiscard]] std::string find(const std::string& subject) const {
    const std::scoped_lock lock(mutex_);
    const auto found = nodes_.find(subject);
    return found == nodes_.end() ? "" : found->second;
  }

  // An empty `node` forgets it.
  void note(const std::string& subject, const std::string& node) {
    constexpr std::size_t kMostEntries = 4096;
    const std::scoped_lock lock(mutex_);
    if (nodes_.size() >= kMostEntries) nodes_.clear();
    nodes_[subject] = node;
  }

  // While the result lives, this node answers searches as if it had the subject already.
  [[nodiscard]] std::shared_ptr<void> claim(const std::string& subject) {
    const std::scoped_lock lock(mutex_);
    return {nullptr, [this, place = claims_.insert(subject)](void* /*nothing*/) {
              const std::scoped_lock ending(mutex_);
              claims_.erase(place);
            }};
  }

  [[nodiscard]] bool is_claimed(const std::string& subject) const {
    const std::scoped_lock lock(mutex_);
    return claims_.contains(subject);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> nodes_;
  std::multiset<std::string> claims_;
};

// This node's state for the key that has sent a request.
struct McpClient {
  std::string key_name;
  const mcp::ServerDescription& server;
  mcp::HttpEndpoint& endpoint;
  mcp::DaemonLink& link;
  Whereabouts& whereabouts;
};

void route_mcp(Nodes& nodes, HttpExchange& exchange, const McpClient& client);
void route_e2b(Nodes& nodes, HttpExchange& exchange, e2b::Front& front);

}  // namespace sandboxd::cluster
