#pragma once

#include "base/error.h"

namespace sandboxd::mcp {

// The MCP server process (the "front") parses what a model sends, so after start-up it drops every
// privilege that it does not need. Call this before any thread starts.
Result<> confine_front();

}  // namespace sandboxd::mcp
