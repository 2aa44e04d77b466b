#pragma once

#include "client/job_output.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

inline constexpr std::size_t kLargestAnswer = 128 * kKiB;

// A job's output and, if it has ended, its report. A failed job gives a failed result.
[[nodiscard]] ToolResult job_result(const JobState& job,
                                    std::size_t largest_answer = kLargestAnswer);
[[nodiscard]] Json job_summary(const JobState& job);
// For a call that runs none of the user's code: removes the job's status fields and empty streams.
Result<ToolResult> without_streams(Result<ToolResult> result);

// Sets `merged` and `shadowed`, and adds a warning that names the ways out of an overlap.
void add_both_changed(Json& data, const BothChanged& paths);

}  // namespace sandboxd::mcp
