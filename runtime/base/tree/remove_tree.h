#pragma once

#include "base/folder.h"

namespace sandboxd {

// Removes a file or a whole tree, whatever its modes and depth, and follows no link. Success means
// that the name is gone.
Result<> remove_tree(const Folder& parent, const std::string& name);
Result<> remove_tree(const std::string& path);

}  // namespace sandboxd
