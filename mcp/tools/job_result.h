#pragma once

#include "mcp/protocol/tool.h"
#include "wire/messages.h"

namespace sandboxd::mcp {

// A job's output and, if it has ended, its report. One that ended badly is a failed result.
[[nodiscard]] ToolResult job_result(const JobState& job);
[[nodiscard]] Json job_summary(const JobState& job);

}  // namespace sandboxd::mcp
