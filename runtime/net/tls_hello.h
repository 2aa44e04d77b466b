#pragma once

#include <optional>

#include "base/error.h"

namespace sandboxd {

// The server name in the first bytes of a TLS client, or "" if it gives none. Nothing while more
// bytes are needed.
Result<std::optional<std::string>> read_server_name(std::string_view stream);

}  // namespace sandboxd
