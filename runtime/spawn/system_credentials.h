#pragma once

#include "base/environment.h"
#include "spawn/host_files.h"

// The files among the system's, readable by all, in which people keep passwords.

namespace sandboxd {

// Whether a line of these settings has a URL with a login, or gives a value to a name such as
// "password" or "token".
[[nodiscard]] bool holds_password(std::string_view settings);

// Paths to hide, which need not exist. `environment` has the PATH, whose programs have settings
// beside them.
[[nodiscard]] std::vector<std::string> find_system_credentials(HostFiles& files,
                                                               const Environment& environment);

}  // namespace sandboxd
