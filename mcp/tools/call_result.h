#pragma once

#include "mcp/protocol/tool.h"
#include "wire/messages.h"

namespace sandboxd::mcp {

inline constexpr std::string_view kArtifactScheme = "artifact://";

// Adds what the kernel answered to a call that has ended. Any cell can forge an answer, so it is
// bounded here, to `largest` bytes beside its images, and cannot replace what the daemon said.
void add_call_outcome(ToolResult& result, const JobState& job, std::size_t largest);

}  // namespace sandboxd::mcp
