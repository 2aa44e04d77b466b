#pragma once

#include <map>

#include "base/folder.h"

// Lets an apply check that the user has not written to the files that it replaces.

namespace sandboxd {

// Hashes the names, modes and content of a file or a whole folder. Renaming it does not change the
// hash. Returns "" if it does not exist.
Result<std::string> fingerprint_of(const Folder& folder, const std::string& name);
// The same. It also adds each file's hash_of to `hashes`, as if the entry were at `path`.
using FileHashes = std::map<std::string, std::string>;
Result<std::string> fingerprint_of(const Folder& folder, const std::string& name,
                                   const std::string& path, FileHashes& hashes);

// Whether some program has the file, or one in the folder, open for writing. The kernel reveals
// this only for the caller's own files, on a local file system.
[[nodiscard]] bool is_open_for_writing(const Folder& folder, const std::string& name);

}  // namespace sandboxd
