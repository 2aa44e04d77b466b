// The certificate authorities that a company adds, for its proxy or its own servers.
#pragma once

#include <string>

#include "host/package_settings.h"
#include "policy/policy.h"

namespace sandboxd {

// Sets `variable` in the sandbox to the file or folder at `path`, or to a copy of its certificates.
void pass_certificates(Policy& policy, const PackageSettings& settings, const std::string& variable,
                       const std::string& path);

// Passes on each of the usual variables, and makes https:// proxies trust what they name.
void pass_certificate_variables(Policy& policy, const PackageSettings& settings);

}  // namespace sandboxd
