#pragma once

#include "base/error.h"

namespace sandboxd {

// Validates a caller-supplied name that will become part of a path.
Result<> check_name(std::string_view name, std::size_t longest = 64);
[[nodiscard]] std::string random_hex(std::size_t bytes);
// "PREFIX-" and eight random hex digits.
[[nodiscard]] std::string random_id(std::string_view prefix);
[[nodiscard]] bool is_random_id(std::string_view id, std::string_view prefix);

}  // namespace sandboxd
