#pragma once

#include "base/json.h"
#include "ipc/report.h"

namespace sandboxd {

// The documented form, for `--report`, MCP results and events.
[[nodiscard]] Json public_json(const Report& report);

}  // namespace sandboxd
