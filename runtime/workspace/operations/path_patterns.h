#pragma once

#include "workspace/protocol/messages.h"

namespace sandboxd {

// Reads paths as a user types them. They start from the project's top, or from `folder` if that is
// within it. Those that start with "." or ".." try `folder` first, or only that if they are
// globs or `is_for_good`. As in git, ":!", ":^" and
// ":(exclude)" exclude, and ":/" starts from the top.
Result<PathPatterns> parse_path_patterns(const std::vector<std::string>& paths,
                                         const std::string& project, const std::string& folder,
                                         bool is_for_good = false);

}  // namespace sandboxd
