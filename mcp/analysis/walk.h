#pragma once

#include <functional>

#include "base/folder.h"
#include "mcp/analysis/tree.h"

namespace sandboxd::analysis {

// Stamps are most of a walk's cost.
using NeedsStamp = std::function<bool(const File&)>;

// The regular files beneath `start`, less those that are ignored, installed or built. It follows no
// link. The ignore files above `start` apply, but not to `start` itself.
Result<Tree> walk_tree(const Folder& top, const std::string& start, const NeedsStamp& needs_stamp,
                       Warnings& warnings);

}  // namespace sandboxd::analysis
