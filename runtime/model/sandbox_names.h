// Names that a sandbox, the workspace around it and the files on disk must agree on.
#pragma once

#include <string_view>

namespace sandboxd {

inline constexpr std::string_view kHostname = "sandbox";

// The upper layers that a workspace keeps: the project's, and its outer repository's.
inline constexpr const char* kProjectLayer = "project";
inline constexpr const char* kGitLayer = "git";
// The prefix of the lower layer that has git's HEAD and index for one of those two.
inline constexpr const char* kCheckoutLayers = "checkout-";
// The prefix of the upper layer that a workspace keeps for each image.
inline constexpr const char* kSystemLayers = "system-";

// A workspace's record. A single-use sandbox has an empty one in its scratch folder, to be filled
// in if its changes are to be kept.
inline constexpr const char* kWorkspaceFile = "workspace.json";

// Where a sandbox sees its workspace's own folder, which outlasts its processes and is no part of
// the project.
inline constexpr const char* kDataFolder = "/.sandbox";

}  // namespace sandboxd
