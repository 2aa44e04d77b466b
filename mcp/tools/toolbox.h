// The tools, by family. Each is a thin translation between MCP and the daemon's messages.
#pragma once

#include "mcp/tools/daemon_link.h"

namespace sandboxd::mcp {

using Tools = std::vector<Tool>;

struct ToolOptions {
  // Empty for all.
  std::vector<std::string_view> toolsets;
  bool allow_apply = false;
};

void add_shell_tools(Tools& tools, DaemonLink& link);
void add_status_tools(Tools& tools, DaemonLink& link);

void add_workspace_tools(Tools& tools, DaemonLink& link);
void add_review_tools(Tools& tools, DaemonLink& link, const ToolOptions& options);
void add_file_tools(Tools& tools, DaemonLink& link);

Result<Tools> make_tools(DaemonLink& link, const ToolOptions& options);

// How many of a list's first elements fit in so many bytes of JSON.
[[nodiscard]] std::size_t how_many_fit(const Json& list, std::size_t budget);
[[nodiscard]] Parameter workspace_parameter();

}  // namespace sandboxd::mcp
