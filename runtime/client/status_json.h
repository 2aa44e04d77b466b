#pragma once

#include "base/json.h"
#include "ipc/messages.h"

namespace sandboxd {

// The documented forms, for `--json` and MCP results.
[[nodiscard]] Json public_json(const Status& status);

[[nodiscard]] Json public_json(const KeyInfo& key);

}  // namespace sandboxd
