// Finds the node that has something whose name does not say, and chooses the node for something
// new.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mcp/cluster/nodes.h"

namespace sandboxd::cluster {

struct Search {
  // The node that has the newest such thing. It is empty if none that answered has any.
  std::string holder;
  std::vector<std::string> missing;
  std::vector<std::string> reasons;
  // Those that answered and do not drain.
  std::vector<std::string> open;

  // Fails if a node did not answer, since that one may have it.
  [[nodiscard]] Result<> check_complete() const;
  // Where to make it. Nodes that look for the same `name` at once choose alike, so only one is
  // made.
  [[nodiscard]] Result<std::string> place(std::string_view name) const;
};

// Asks every other node, with the credentials of `request`. `own_answer` is this node's: the time
// when it was made, any number above 0 if that does not matter, or 0 if it is not here.
[[nodiscard]] Search search_nodes(Nodes& nodes, const HttpRequest& request,
                                  const std::string& subject, std::int64_t own_answer);
// Answers a peer's search.
void answer_search(Nodes& nodes, HttpExchange& exchange, const Result<std::int64_t>& answer);

// The less loaded of two nodes, chosen at random from those that answer and do not drain.
Result<std::string> choose_node(Nodes& nodes);

}  // namespace sandboxd::cluster
