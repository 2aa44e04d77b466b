#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.h"

namespace sandboxd {

using Environment = std::map<std::string, std::string>;

// The value of one of this process's variables, or "".
[[nodiscard]] std::string environment_value(const char* name);
// This process's variables with these names. One '*' in a name matches any text.
[[nodiscard]] Environment select_environment(const std::vector<std::string>& patterns);
// Returns every program of that name on the PATH, in order. Relative PATH entries are skipped,
// because they could point into a project.
[[nodiscard]] std::vector<std::string> programs_on_path(std::string_view name);
// Fails for a name or a value that exec could not pass on as it is.
Result<> check_variables(const Environment& environment);
// NAME=VALUE strings.
[[nodiscard]] std::vector<std::string> flatten(const Environment& environment);
// The null-terminated array that exec takes. It points into `strings`.
[[nodiscard]] std::vector<char*> exec_array(std::vector<std::string>& strings);

}  // namespace sandboxd
