#pragma once

#include "base/error.h"

namespace sandboxd::mcp {

// The front parses what a model sends, so after start-up it gives up all that it does not need.
// Call it before any thread starts.
Result<> confine_front();

}  // namespace sandboxd::mcp
