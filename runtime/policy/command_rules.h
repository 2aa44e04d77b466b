#pragma once

#include <vector>

#include "base/error.h"

namespace sandboxd {

// A guard rail, not a boundary: it reads a command's words, and those of each command in a shell's
// `-c` script. A pattern, as a shell's, must match the first of them, with or without the program's
// folder.
Result<> screen_command(const std::vector<std::string>& denied,
                        const std::vector<std::string>& arguments);

}  // namespace sandboxd
