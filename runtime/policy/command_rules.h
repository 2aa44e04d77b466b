#pragma once

#include <vector>

#include "base/error.h"

namespace sandboxd {

// A guard rail, not a security boundary. It checks a command's words, and those of each command in
// a shell's `-c` script. A denied pattern is a shell glob that must match the leading words, with
// or without the program's folder.
Result<> check_denied_commands(const std::vector<std::string>& denied,
                               const std::vector<std::string>& arguments);

}  // namespace sandboxd
