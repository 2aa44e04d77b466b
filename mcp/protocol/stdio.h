#pragma once

#include "mcp/protocol/session.h"

namespace sandboxd::mcp {

// Serves one client on stdin and stdout, and ends the process when the client has gone.
[[noreturn]] void serve_stdio(const ServerDescription& server);

}  // namespace sandboxd::mcp
