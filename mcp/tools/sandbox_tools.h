// The MCP library's entry point: adds sandboxd's tools to your own server.
#pragma once

#include "mcp/protocol/session.h"

namespace sandboxd::mcp {

// These match the options of sandbox-mcp. The daemon enforces them on every call.
struct SandboxToolSettings {
  std::vector<std::string> roots;
  std::string policy;
  std::vector<std::string> toolsets;
  bool allow_apply = false;
  bool require_approval = false;
};

// Adds the tools, and also the resources unless the server has its own. Unlike sandbox-mcp, this
// does not confine the calling process.
Result<> add_sandbox_tools(ServerDescription& server, const SandboxToolSettings& settings);

}  // namespace sandboxd::mcp
