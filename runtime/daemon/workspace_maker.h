#pragma once

#include "daemon/workspace_table.h"

namespace sandboxd {

// The ways in which a workspace comes to be. One that fails leaves nothing behind.

Result<WorkspaceInfo> create_workspace(Host& host, WorkspaceTable& table,
                                       const CreateWorkspaceRequest& request, const Access& access,
                                       const Observer& observer);

// Makes a workspace of what a finished run changed, if it changed anything, and says so in the
// report. `started` is in milliseconds since 1970.
Result<> keep_changes(Host& host, WorkspaceTable& table, Sandbox& sandbox,
                      const RunRequest& request, const ProjectView& project, std::int64_t started,
                      Report& report);

}  // namespace sandboxd
