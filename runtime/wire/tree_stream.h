#pragma once

#include <string>

#include "base/error.h"

namespace sandboxd {

// A file or folder through a pipe, for `sandbox-ctl cp`. It carries content, links, modes and
// times.

// Follows a link at `path` itself, and no other.
Result<> send_tree(const std::string& path, int pipe);

// As cp does, this puts it in `destination` under `name` if that is a folder, and otherwise at
// `destination`. The stream is untrusted: nothing lands elsewhere, no link beneath the destination
// is followed, and no file becomes setuid.
Result<> receive_tree(int pipe, const std::string& destination, const std::string& name);

}  // namespace sandboxd
