#pragma once

#include "host/package_settings.h"
#include "policy/policy.h"

namespace sandboxd {

// Allows access to the indexes that the user's package managers are configured to use, and passes
// those settings to the sandbox without their credentials.
Result<> allow_package_indexes(Policy& policy, const PackageSettings& settings);

}  // namespace sandboxd
