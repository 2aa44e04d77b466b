#pragma once

#include "base/folder.h"

// How an apply tells that the user has not written to what it replaces.

namespace sandboxd {

// A hash of the names, modes and content of a file or a whole folder. Moving it changes nothing.
// Empty if there is none.
Result<std::string> fingerprint_of(const Folder& folder, const std::string& name);

// Whether some program has the file, or one in the folder, open for writing. The kernel tells that
// only of the caller's own files, on a local file system.
[[nodiscard]] bool is_open_for_writing(const Folder& folder, const std::string& name);

}  // namespace sandboxd
