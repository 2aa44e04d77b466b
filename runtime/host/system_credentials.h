#pragma once

#include "base/environment.h"
#include "host/host_files.h"

// Finds world-readable system files in which people keep passwords.

namespace sandboxd {

// Whether a line of these settings has a URL with a login, or gives a value to a name such as
// "password" or "token".
[[nodiscard]] bool holds_password(std::string_view settings);

// Returns the paths to hide, which need not exist. The PATH in `environment` is used to find
// settings that are installed beside programs.
[[nodiscard]] std::vector<std::string> find_system_credentials(HostFiles& files,
                                                               const Environment& environment);

}  // namespace sandboxd
