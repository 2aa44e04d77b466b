#pragma once

#include <optional>

#include "base/error.h"

namespace sandboxd {

// Returns the server name (SNI) from the first bytes that a TLS client sends, or "" if there is
// none. Returns nullopt if more bytes are needed.
Result<std::optional<std::string>> read_server_name(std::string_view stream);

}  // namespace sandboxd
