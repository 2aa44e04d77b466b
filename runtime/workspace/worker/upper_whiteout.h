#pragma once

#include "base/tree/overlay_marks.h"

namespace sandboxd {

// The overlay leaves whiteouts out of a listing only if the folder has a lower part, or is marked
// as having had one. A live workspace's source may lose that part at any time.
inline Result<> make_upper_whiteout(const Folder& folder, const std::string& name) {
  best_effort(fsetxattr(folder.get(), "user.overlay.origin", "", 0, XATTR_CREATE));
  return make_whiteout(folder, name);
}

}  // namespace sandboxd
