#pragma once

#include <string>

#include "base/error.h"

namespace sandboxd {

[[nodiscard]] std::string to_base64(std::string_view bytes);
// Whitespace is ignored, and padding is optional.
Result<std::string> from_base64(std::string_view text);

}  // namespace sandboxd
