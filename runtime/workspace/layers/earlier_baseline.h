// An undo first makes a live workspace's baseline describe the source as it is about to be. If the
// source then stays as it is, the applied changes would pass for the user's edits, and be merged
// over the workspace's own. So the baseline from before is kept until the undo has taken effect.
#pragma once

#include "base/error.h"
#include "store/workspace_folder.h"

namespace sandboxd {

[[nodiscard]] Result<> keep_earlier_baseline(const WorkspaceFolder& workspace);
[[nodiscard]] Result<> drop_earlier_baseline(const WorkspaceFolder& workspace);
// It does nothing if none is kept.
[[nodiscard]] Result<> restore_earlier_baseline(const WorkspaceFolder& workspace);

}  // namespace sandboxd
