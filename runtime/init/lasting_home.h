// A lasting home has what earlier workloads left in it, beside what we put there for each sandbox.
#pragma once

#include "base/folder.h"

namespace sandboxd {

// These two replace what an earlier sandbox was given, unless a workload has changed it since.
Result<> refresh_file(const Folder& parent, const std::string& name, std::string_view content,
                      mode_t mode);
Result<> refresh_link(const Folder& parent, const std::string& name, const std::string& leads_to);

// Renames what is there if a mount of this type could not go on it.
Result<> clear_mount_point(const Folder& parent, const std::string& name, mode_t type);

}  // namespace sandboxd
