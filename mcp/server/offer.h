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
};

// The offer as one principal gets it. Its parts refer to each other, so it stays where it is made.
class Outfit {
 public:
  static Result<std::unique_ptr<Outfit>> make(const Offer& offer, const ToolOptions& options,
                                              DaemonLink::Connect connect,
                                              DaemonLink::Sharing sharing);

  Outfit(const Offer& offer, DaemonLink::Connect connect, DaemonLink::Sharing sharing)
      : link(std::move(connect), std::move(sharing)), python(link, offer.python) {}

  DaemonLink link;
  PythonLink python;
  ServerDescription description;
};

[[nodiscard]] std::string instructions_for(const NarrowRequest& ceiling);

}  // namespace sandboxd::mcp
