// Saving a workspace's files, as a snapshot or as a fork.
#pragma once

#include "workspace/workspace.h"

namespace sandboxd {

Result<> check_snapshot_exists(const WorkspaceState& state, const std::string& name);
// Creates, restores or deletes one, and gives its name. A restore ends the workspace's processes.
Result<std::string> change_snapshots(const LockedWorkspace& locked, const SnapshotRequest& request,
                                     const WorkerObserver& observer);
Result<> copy_to_fork(const LockedWorkspace& locked, const WorkspaceFolder& fork,
                      const WorkerObserver& observer);

}  // namespace sandboxd
