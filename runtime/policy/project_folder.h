#pragma once

#include "base/path.h"

namespace sandboxd {

// Where a sandbox starts when it has no folder of the host's.
inline constexpr const char* kEmptyProject = "/project";

[[nodiscard]] inline bool is_kernel_folder(const std::string& path) {
  return is_within(path, "/proc") || is_within(path, "/sys") ||
         (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

// False for the home folder and all that is above it, which would show the user's secrets.
[[nodiscard]] inline bool can_be_project(const std::string& real_folder, const std::string& home) {
  return !is_within(real_path(home).value_or(home), real_folder) && !is_kernel_folder(real_folder);
}

}  // namespace sandboxd
