#pragma once

#include "mcp/protocol/tool.h"
#include "wire/job_output.h"

namespace sandboxd::mcp {

inline constexpr std::size_t kLargestAnswer = 128 * kKiB;

// A job's output and, if it has ended, its report. One that ended badly is a failed result.
[[nodiscard]] ToolResult job_result(const JobState& job,
                                    std::size_t largest_answer = kLargestAnswer);
[[nodiscard]] Json job_summary(const JobState& job);
// For a call that runs none of the user's code: drops the keys of a job that have nothing to say.
Result<ToolResult> without_streams(Result<ToolResult> result);

}  // namespace sandboxd::mcp
