// The tools, by family. Each is a thin translation between MCP and the daemon's messages.
#pragma once

#include "mcp/tools/daemon_link.h"

namespace sandboxd::mcp {

using Tools = std::vector<Tool>;

void add_shell_tools(Tools& tools, DaemonLink& link);
void add_status_tools(Tools& tools, DaemonLink& link);

// Those of the named toolsets, or all if none is named.
Result<Tools> make_tools(DaemonLink& link, const std::vector<std::string_view>& toolsets);

[[nodiscard]] Parameter workspace_parameter();

}  // namespace sandboxd::mcp
