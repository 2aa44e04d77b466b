#pragma once

#include "base/json.h"
#include "policy/locations.h"

namespace sandboxd {

// What `sandbox-ctl doctor --json` prints.
[[nodiscard]] Json doctors_findings(const Locations& locations);

}  // namespace sandboxd
