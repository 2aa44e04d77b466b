#pragma once

#include <set>
#include <string>

#include "workspace/orders.h"

namespace sandboxd {

// By the index in `folder` of the topmost layer that has one. Empty if it cannot be read.
[[nodiscard]] std::set<std::string> tracked_paths(const std::vector<std::string>& layers,
                                                  const std::string& folder);

// The sandbox shows only a part of the work tree. Without this, git would take the rest for
// deleted.
Result<> skip_unshown_entries(const IndexOrder& order);

}  // namespace sandboxd
