// Defaults and helpers that all tools share.
#pragma once

#include "base/units.h"
#include "ipc/messages.h"
#include "mcp/protocol/tool.h"

namespace sandboxd::mcp {

inline constexpr std::chrono::seconds kDefaultTimeout{600};
// The TypeScript MCP clients time out after 60 s, even if they receive progress notifications.
inline constexpr std::chrono::seconds kLongestWait{45};
// Long enough to show a start-up error, or the answer to a line of input.
inline constexpr Millis kShortWait{200};
// Keeps a command's result within what MCP clients pass on to a model.
inline constexpr ExcerptLimit kModelExcerpt{.bytes = 24 * kKiB, .escaped_bytes = 30 * kKiB};

[[nodiscard]] inline Terminal job_terminal() { return {.rows = 40, .columns = 120}; }
inline constexpr const char* kNoProjectAdvice =
    "there is no project, so /project is empty; the user can give one by adding --root DIR to "
    "sandbox-mcp's arguments";

// The daemon's remedies, in terms of the tools.
[[nodiscard]] inline ClientRemedies tool_remedies() {
  return {.unknown_workspace = "get_sandbox_status lists them",
          .too_many_workspaces = "remove one with cleanup_workspace",
          .timeout_option = "timeout"};
}

[[nodiscard]] Millis seconds_argument(const Json& arguments, const char* name, Millis fallback);
Result<std::optional<Millis>> timeout_argument(const Json& arguments);
[[nodiscard]] Parameter workspace_parameter();

// How many of a list's first elements fit in so many bytes of JSON.
[[nodiscard]] std::size_t how_many_fit(const Json& list, std::size_t budget);

}  // namespace sandboxd::mcp
