#pragma once

#include "mcp/cluster/nodes.h"
#include "mcp/server/http_options.h"
#include "mcp/server/server_factory.h"

namespace sandboxd::mcp {

// Confines the process, and serves HTTP until SIGTERM or SIGINT. It returns only if it fails to
// start.
Result<int> serve_team(const ServerFactory& factory, HttpSite site,
                       std::optional<cluster::Nodes::Settings> node, const Locations& locations);

}  // namespace sandboxd::mcp
