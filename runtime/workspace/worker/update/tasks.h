#pragma once

#include "workspace/worker/update/layer_update.h"

namespace sandboxd {

// The tasks of UpdateParams. Each adds its steps to `update`, which the caller commits unless the
// result has conflicts.

// Takes in the source's edits: where the workspace has no real change, and where the two merge.
Result<Updated> follow_source(const UpdateParams& params, LayerUpdate& update);
Result<Updated> revert_paths(const UpdateParams& params, LayerUpdate& update);
Result<Updated> merge_workspace(const UpdateParams& params, LayerUpdate& update);
// Makes a live workspace's view independent of what an undo is about to change in the source.
Result<Updated> prepare_undo(const UpdateParams& params, LayerUpdate& update);

}  // namespace sandboxd
