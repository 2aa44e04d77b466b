#pragma once

#include "ipc/workspace_messages.h"

namespace sandboxd {

// Joins the first few paths, and counts the rest.
[[nodiscard]] std::string first_few(const std::vector<std::string>& paths);

// Prints what an apply wrote and what it skipped. Fails if there are conflicts and no `force`.
Result<> report_applied(const ApplyRequest& request, const Applied& applied, bool quiet);

}  // namespace sandboxd
