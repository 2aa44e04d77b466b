// What a workspace's options do. model/workspace_options.h has the options.
#pragma once

#include <memory>
#include <optional>

#include "ipc/messages.h"
#include "workspace/workspace.h"

namespace sandboxd {

// Gives a new workspace, or a fork, the options that were asked for.
Result<> set_first_options(WorkspaceRecord& record, const CreateWorkspaceRequest& request,
                           const std::optional<NarrowRequest>& ceiling);

// Replaces those options that can change. They would survive a power cut when this returns.
Result<> change_options(const LockedWorkspace& locked, const WorkspaceOptions& wanted);

// The ceiling's caller, as the options narrow it. The result may point into `ceiling`.
Result<std::shared_ptr<const Caller>> terms_within(const NarrowRequest& ceiling,
                                                   const WorkspaceOptions& options);

[[nodiscard]] bool is_overdue(const WorkspaceRecord& record);

// Without the token.
[[nodiscard]] Description describe_workspace(Workspace& workspace, const DescribeRequest& request);

}  // namespace sandboxd
