// Showing a workspace's changes, and writing them to its source.
#pragma once

#include "workspace/workspace.h"

namespace sandboxd {

// `patch` is a file to write the patch to, or -1.
Result<Changes> review_workspace(const LockedWorkspace& locked, const ChangesRequest& request,
                                 int patch, const WorkerObserver& observer);
Result<Applied> apply_workspace(const LockedWorkspace& locked, const ApplyRequest& request,
                                const WorkerObserver& observer);
// The notes for a person whose command has just ended.
[[nodiscard]] std::vector<std::string> describe_for_shell(const BothChanged& paths,
                                                          const std::string& id);

// Finishes or undoes an apply that was cut short, if there is one.
Result<> recover_apply(const LockedWorkspace& locked);

}  // namespace sandboxd
