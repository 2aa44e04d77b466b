#pragma once

#include "base/path.h"

namespace sandboxd {

// The working directory of a sandbox that has no project folder on the host.
inline constexpr const char* kEmptyProject = "/project";

[[nodiscard]] inline bool is_kernel_folder(const std::string& path) {
  return is_within(path, "/proc") || is_within(path, "/sys") ||
         (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

// False for kernel folders, and for the home folder and its parents, which would expose the user's
// secrets.
[[nodiscard]] inline bool can_be_project(const std::string& real_folder, const std::string& home) {
  return !is_within(real_path(home).value_or(home), real_folder) && !is_kernel_folder(real_folder);
}

}  // namespace sandboxd
