// Formats a plan for programs and for people.
#pragma once

#include "base/json.h"
#include "mcp/plans/locked_plan.h"

namespace sandboxd::plans {

[[nodiscard]] std::string_view status_of(const PlanWithStatus& seen);
[[nodiscard]] std::string summary_of(const PlanWithStatus& seen);
// Texts and lists are truncated until the JSON is about `budget` bytes.
[[nodiscard]] Json public_json(const PlanWithStatus& seen, std::size_t budget);
// Everything the plan would run, in full and safe to print, for the person who approves it.
[[nodiscard]] std::string text_for_review(const PlanWithStatus& seen);

}  // namespace sandboxd::plans
