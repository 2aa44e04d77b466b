#pragma once

#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {

// Takes out of each result what is empty, usual, or has been sent before.
void shorten_results(Tools& tools, DaemonLink& link);

}  // namespace sandboxd::mcp
