// The MCP library's way in: sandboxd's tools, for a server of one's own.
#pragma once

#include "mcp/protocol/session.h"

namespace sandboxd::mcp {

// As the options of sandbox-mcp. The daemon holds every call to them.
struct SandboxToolSettings {
  std::vector<std::string> roots;
  std::string policy;
  std::vector<std::string> toolsets;
  bool allow_apply = false;
  bool require_approval = false;
};

// Adds the tools, and the resources unless the server has its own. It does not confine the process,
// as sandbox-mcp confines itself.
Result<> add_sandbox_tools(ServerDescription& server, const SandboxToolSettings& settings);

}  // namespace sandboxd::mcp
