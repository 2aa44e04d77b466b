#pragma once

#include <functional>

#include "base/folder.h"
#include "mcp/analysis/source/tree.h"

namespace sandboxd::analysis {

// Chooses the files that get a Stamp. Those stat calls are most of a walk's cost.
using NeedsStamp = std::function<bool(const File&)>;

// Lists the regular files beneath `start`, except ignored files, installed packages and build
// output. It follows no symbolic link. Ignore files above `start` apply, but cannot exclude `start`
// itself.
Result<Tree> walk_tree(const Folder& top, const std::string& start, const NeedsStamp& needs_stamp,
                       Warnings& warnings);

}  // namespace sandboxd::analysis
