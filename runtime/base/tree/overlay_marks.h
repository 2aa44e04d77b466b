#pragma once

#include <sys/xattr.h>

#include "base/folder.h"

namespace sandboxd {

// Whiteouts and opaque folders: how a layer of an unprivileged overlay marks lower files as
// deleted.

inline constexpr const char* kOpaqueAttribute = "user.overlay.opaque";

[[nodiscard]] inline bool is_whiteout(const struct stat& status) {
  return S_ISCHR(status.st_mode) && status.st_rdev == 0;
}

[[nodiscard]] inline bool is_opaque(const Folder& folder) {
  char value = 0;
  return fgetxattr(folder.get(), kOpaqueAttribute, &value, 1) == 1 && value == 'y';
}

inline Result<> make_whiteout(const Folder& folder, const std::string& name) {
  return check(mknodat(folder.get(), name.c_str(), S_IFCHR, 0), "mark ", name, " as deleted");
}

inline Result<> make_opaque(const Folder& folder) {
  return check(fsetxattr(folder.get(), kOpaqueAttribute, "y", 1, 0), "mark a folder as replaced");
}

// Marks an opaque folder that was seen to hide nothing, so the source's new entries are copied into
// it. The overlay keeps all "user.overlay." attributes from workloads. The value is the folder's
// path, so that the mark is void once it is renamed.
inline constexpr const char* kFollowsAttribute = "user.overlay.sandboxd.follows";

[[nodiscard]] inline bool is_following(const Folder& folder, const std::string& path) {
  std::string value(path.size(), '\0');
  return std::cmp_equal(fgetxattr(folder.get(), kFollowsAttribute, value.data(), value.size()),
                        path.size()) &&
         value == path;
}

inline Result<> make_following(const Folder& folder, const std::string& path) {
  return check(fsetxattr(folder.get(), kFollowsAttribute, path.data(), path.size(), 0),
               "mark a folder as unchanged");
}

// The bits of a mode that are compared and copied. Setuid and setgid never are.
inline constexpr mode_t kComparedBits = S_IFMT | 0777;

}  // namespace sandboxd
