#pragma once

#include "mcp/protocol/session.h"
#include "mcp/server/launcher.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {

// Builds the MCP server that the operator's options describe, for any transport.
struct ServerFactory {
  Launcher launcher;
  python::Settings python;
  ToolOptions tools;
  std::string instructions;

  // Builds the server for one principal.
  [[nodiscard]] Result<ServerDescription> server_for(const std::shared_ptr<Links>& links,
                                                     const ToolOptions& options) const;
};

[[nodiscard]] std::string instructions_for(const NarrowRequest& ceiling, const ToolOptions& tools);

}  // namespace sandboxd::mcp
