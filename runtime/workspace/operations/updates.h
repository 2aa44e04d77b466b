#pragma once

#include "workspace/workspace.h"

namespace sandboxd {

// Changing a workspace's files without running a command there. Its processes go on afterwards.

Result<Updated> revert_in_workspace(const LockedWorkspace& locked, const RevertRequest& request);

// It locks both.
Result<Updated> merge_workspaces(Workspace& from, Workspace& into, const MergeRequest& request);

}  // namespace sandboxd
