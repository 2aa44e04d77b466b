#pragma once

#include <string>

#include "base/error.h"

namespace sandboxd {

// Streams a file or folder through a pipe, for `sandbox-ctl cp`. The stream carries content, links,
// modes and times.

// Follows a link at `path` itself, and no other.
Result<> send_tree(const std::string& path, int pipe);

// Like cp, writes to `destination`/`name` if `destination` is a folder, and otherwise to
// `destination`. The stream is untrusted: nothing is written elsewhere, no link beneath the
// destination is followed, and no file becomes setuid.
Result<> receive_tree(int pipe, const std::string& destination, const std::string& name);

}  // namespace sandboxd
