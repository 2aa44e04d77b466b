#pragma once

#include "mcp/server/http_options.h"
#include "mcp/server/server_factory.h"

namespace sandboxd::mcp {

// Confines the process, and serves HTTP until SIGTERM or SIGINT. It returns only if it fails to
// start.
Result<int> serve_team(const ServerFactory& factory, HttpSite site, const Locations& locations);

}  // namespace sandboxd::mcp
