#pragma once

#include <set>
#include <string>

#include "workspace/orders.h"

namespace sandboxd {

Result<std::set<std::string>> tracked_paths(const std::string& index_path);

// The sandbox shows only a part of the work tree. Without this, git would take the rest for
// deleted.
Result<> skip_unshown_entries(const IndexOrder& order);

}  // namespace sandboxd
