#include "mcp/tools/toolbox.h"

#include <set>

namespace sandboxd::mcp {

Result<Tools> make_tools(DaemonLink& link, const std::vector<std::string_view>& toolsets) {
  Tools tools;
  add_shell_tools(tools, link);
  add_status_tools(tools, link);
  if (toolsets.empty()) return tools;

  std::set<std::string> known;
  for (const Tool& tool : tools) known.insert(tool.toolset);
  for (const std::string_view name : toolsets) {
    if (!known.contains(std::string(name))) {
      return invalid(cat("there is no toolset '", name, "'"),
                     "the toolsets are " + join(known, ", "));
    }
  }
  std::erase_if(tools,
                [&](const Tool& tool) { return std::ranges::count(toolsets, tool.toolset) == 0; });
  return tools;
}

Parameter workspace_parameter() {
  return {
      .name = "workspace_id",
      .description = "The workspace to use. Leave it out for the default one, over the project.",
      .aliases = {"session_id"}};
}

}  // namespace sandboxd::mcp
