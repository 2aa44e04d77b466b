// Decides what a sandbox sees. It reads the host's file system and changes nothing.
#pragma once

#include "base/locations.h"
#include "policy/project_folder.h"
#include "spawn/host_files.h"
#include "spawn/identity.h"
#include "spawn/mount_table.h"
#include "wire/launch_plan.h"
#include "wire/messages.h"

namespace sandboxd {

// The names of the upper layers that a workspace keeps.
inline constexpr const char* kProjectLayer = "project";
inline constexpr const char* kGitLayer = "git";
// This, and then the name of one of those two, is a lower layer that has git's HEAD and index.
inline constexpr const char* kCheckoutLayers = "checkout-";
// One for each image follows this.
inline constexpr const char* kSystemLayers = "system-";

// A git repository whose files lie outside the project. Its paths are real ones.
struct Repository {
  // Of the work tree: the project, or a folder above it.
  std::string top;
  // The one with the objects and the branches.
  std::string git_folder;
  // Within that, the one with this work tree's HEAD and index.
  std::string own_folder;
  RECORD(Repository, top, git_folder, own_folder)
};

// What takes the place of the host's system folders.
struct SystemView {
  std::string path;
  // It is a folder of the user's, and no image of the daemon's.
  bool is_personal = false;
  // The name of its upper layer in a workspace.
  std::string layer;
  Environment variables;
  bool operator==(const SystemView&) const = default;
};

struct ProjectView {
  // Where it appears.
  std::string path = kEmptyProject;
  // The real path of the host folder that shows through it, if one does.
  std::string source;
  // Bound, not overlaid.
  bool writable = false;
  std::optional<Repository> repository;
  // For a clone, what takes the place of the source and of the repository's folder. Topmost first.
  std::vector<std::string> frozen_layers;
  std::vector<std::string> frozen_git_layers;
  std::optional<SystemView> system;

  bool operator==(const ProjectView&) const = default;
};

struct View {
  // Parents before children. Overlays have no upper layer yet.
  std::vector<Mount> mounts;
  std::string home;
  std::string project_path;
  // Empty with the host's system folders.
  std::string system_layer;
  // What git needs to find its way here, and what an image sets.
  Environment variables;
  std::vector<std::string> warnings;
  bool operator==(const View&) const = default;

  [[nodiscard]] const Mount& project() const;
  [[nodiscard]] bool keeps(std::string_view layer) const;
  // The masked paths inside the project, relative to it.
  [[nodiscard]] std::vector<std::string> hidden_in_project() const;
  [[nodiscard]] bool writes_to_host() const;
  // The kernel drops a mask when the host replaces the file beneath it. This finds such a path.
  [[nodiscard]] std::optional<std::string> uncovered_path() const;
  // True if `other` has no mask that this lacks.
  [[nodiscard]] bool hides_as_much_as(const View& other) const;
};

struct ViewContext {
  const Identity& identity;
  // With links resolved.
  const Locations& locations;
  const MountTable& mounts;
  HostFiles& files;
};

Result<View> plan_view(const Caller& caller, const ProjectView& project,
                       const ViewContext& context);

}  // namespace sandboxd
