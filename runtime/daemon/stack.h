// What a worker is told of a workspace's layers, and may read of them.
#pragma once

#include "daemon/helpers.h"
#include "daemon/host.h"

namespace sandboxd {

// The paths within `source` that a policy, or the daemon's own privacy, keeps from a sandbox.
[[nodiscard]] std::vector<std::string> hidden_paths(Host& host, const std::string& source,
                                                    const Policy& policy);
[[nodiscard]] Stack stack_of(Host& host, const WorkspaceRecord& record, const Policy& policy);
[[nodiscard]] Walls walls_for_reading(const Stack& stack);

}  // namespace sandboxd
