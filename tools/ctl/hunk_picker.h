#pragma once

#include "base/fd.h"
#include "ipc/workspace_messages.h"

namespace sandboxd {

// Shows each hunk and asks about it on standard input, as `git add --patch` does. It fills in
// `request.declined`, and returns whether anything was accepted.
Result<bool> pick_hunks(const Changes& changes, const Fd& patch, ApplyRequest& request);

}  // namespace sandboxd
