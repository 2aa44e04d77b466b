#pragma once

#include "workspace/worker/diff/commits.h"

namespace sandboxd {

// If `blob` is a Git LFS pointer, this copies the content that it stands for from the workspace to
// the real repository, checked against its id.
Result<> copy_lfs_object(const Tip& tip, std::string_view blob);

}  // namespace sandboxd
