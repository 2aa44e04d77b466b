#pragma once

#include "ipc/messages.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

inline constexpr std::string_view kArtifactScheme = "artifact://";

// Adds the kernel's answer for a finished call to `result`. Any cell can forge an answer, so it is
// limited to `largest` bytes plus images, and cannot overwrite what the daemon reported.
void add_call_outcome(ToolResult& result, const JobState& job, std::size_t largest);

}  // namespace sandboxd::mcp
