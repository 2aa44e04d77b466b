#pragma once

#include "mcp/protocol/session.h"
#include "mcp/server/launcher.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {

// What the operator's options offer each client, whatever the transport.
struct Offer {
  Launcher launcher;
  python::Settings python;
  ToolOptions tools;
  std::string instructions;

  // As one principal gets it.
  [[nodiscard]] Result<ServerDescription> server_for(const std::shared_ptr<Links>& links,
                                                     const ToolOptions& options) const;
};

[[nodiscard]] std::string instructions_for(const NarrowRequest& ceiling, const ToolOptions& tools);

}  // namespace sandboxd::mcp
