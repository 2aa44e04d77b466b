#pragma once

#include "daemon/workspace_table.h"

namespace sandboxd {

// Makes a clone, a live workspace or a fork. A failure leaves nothing behind.

Result<WorkspaceInfo> create_workspace(Host& host, WorkspaceTable& table,
                                       const CreateWorkspaceRequest& request, const Access& access,
                                       const Observer& observer);

}  // namespace sandboxd
