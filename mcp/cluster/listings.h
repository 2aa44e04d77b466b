// The MCP tools whose results cover all nodes.
#pragma once

#include "mcp/cluster/nodes.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::cluster {

[[nodiscard]] bool lists_all_nodes(const mcp::Tool& tool, const Json& arguments);
// Runs the tool on each node, with the credentials of `request`, and merges the results.
Result<mcp::ToolResult> list_all_nodes(Nodes& nodes, const HttpRequest& request,
                                       const mcp::Tool& tool, mcp::Call& call);

}  // namespace sandboxd::cluster
