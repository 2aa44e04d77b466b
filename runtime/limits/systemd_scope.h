#pragma once

#include "base/error.h"

namespace sandboxd {

// Asks systemd to move this process into a new scope with Delegate=yes. The move follows shortly.
Result<> request_delegated_scope(const std::string& unit);

}  // namespace sandboxd
