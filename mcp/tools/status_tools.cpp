#include "mcp/tools/toolbox.h"
#include "wire/status_json.h"

namespace sandboxd::mcp {

void add_status_tools(Tools& tools, DaemonLink& link) {
  tools.push_back({
      .name = "get_sandbox_status",
      .toolset = "core",
      .description = "Shows the workspaces, how limits are enforced, and counts of what has run.",
      .read_only = true,
      .handler = [&link](Call& call) -> Result<ToolResult> {
        Json status = public_json(TRY(link.ask<Status>(call, StatusRequest{})));
        status.erase("runs");
        return ToolResult{std::move(status)};
      },
  });
}

}  // namespace sandboxd::mcp
