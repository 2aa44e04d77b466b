#pragma once

#include "wire/workspace_messages.h"

namespace sandboxd {

// Tells a person what an apply did and what it left. It fails for conflicts that were not forced.
Result<> report_applied(const ApplyRequest& request, const Applied& applied, bool quiet);

}  // namespace sandboxd
