#pragma once

#include "mcp/server/http_options.h"
#include "mcp/server/offer.h"

namespace sandboxd::mcp {

// Confines the process, and serves HTTP until SIGTERM or SIGINT ends it. It returns only a failure
// to start.
Result<int> serve_team(const Offer& offer, HttpSite site, const Locations& locations);

}  // namespace sandboxd::mcp
