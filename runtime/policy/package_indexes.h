#pragma once

#include "policy/package_settings.h"
#include "policy/policy.h"

namespace sandboxd {

// Opens the indexes that pip, npm, cargo, Go, Maven and apt are set to use, and passes those
// settings in without their credentials.
void allow_package_indexes(Policy& policy, const PackageSettings& settings);

}  // namespace sandboxd
