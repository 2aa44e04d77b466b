// A plan as a program, or a person, is shown it.
#pragma once

#include "base/json.h"
#include "mcp/plans/held_plan.h"

namespace sandboxd::plans {

[[nodiscard]] std::string_view status_of(const SeenPlan& seen);
[[nodiscard]] std::string summary_of(const SeenPlan& seen);
// Texts and lists are cut until it is about `budget` bytes.
[[nodiscard]] Json public_json(const SeenPlan& seen, std::size_t budget);
// All that the plan would run, uncut and safe to print, for whoever is to approve it.
[[nodiscard]] std::string text_for_review(const SeenPlan& seen);

}  // namespace sandboxd::plans
