// Decides what a sandbox sees. It reads the host's file system and changes nothing.
#pragma once

#include "host/host_files.h"
#include "host/identity.h"
#include "host/mount_table.h"
#include "ipc/init_config.h"
#include "model/repository.h"
#include "policy/caller.h"
#include "policy/locations.h"
#include "policy/project_folder.h"

namespace sandboxd {

// The root file system that replaces the host's system folders.
struct SystemView {
  std::string path;
  // True for a user's own folder, false for an image that the daemon manages.
  bool is_personal = false;
  // The name of its upper layer in a workspace.
  std::string layer;
  Environment variables;
  bool operator==(const SystemView&) const = default;
};

struct ProjectView {
  // The project's path inside the sandbox.
  std::string path = kEmptyProject;
  // The real path of the host folder that is mounted there, or empty if there is none.
  std::string source;
  // True for a bind mount that writes to the host, false for an overlay.
  bool writable = false;
  std::optional<Repository> repository;
  // For a clone, the layers that replace the source and the git folder. Topmost first.
  std::vector<std::string> frozen_layers;
  std::vector<std::string> frozen_git_layers;
  std::optional<SystemView> system;
  // The absolute paths that the policy's patterns were found to match.
  std::vector<std::string> hidden_matches;

  // The project is $HOME.
  bool is_home = false;
  bool operator==(const ProjectView&) const = default;
};

// Why a command may behave otherwise than outside, and the option that would change that.
struct Clue {
  std::string text;
  // It is told only if the command has one of these words, and one of the next. Empty matches all.
  std::vector<std::string> programs;
  std::vector<std::string> actions;
  bool needs_failure = false;
  bool operator==(const Clue&) const = default;
};

struct View {
  // Parents before children. Overlays have no upper layer yet.
  std::vector<Mount> mounts;
  std::string home;
  std::string project_path;
  // $HOME is the project, and `home` only holds the user's toolchains and settings.
  bool project_is_home = false;
  // Empty if the sandbox uses the host's system folders.
  std::string system_layer;
  // The variables that git needs in this sandbox, and those that an image sets.
  Environment variables;
  std::vector<std::string> warnings;
  // The relative paths that the policy hides, and that have no mask since the host lacks them.
  // Those in the top folder get a whiteout, so that they stay absent when the host makes them.
  std::vector<std::string> hidden_but_absent;
  std::vector<std::string> hide_patterns;
  std::vector<Clue> clues;
  // Generated files of the policy that were left out, since the user has hidden or granted their
  // paths.
  std::vector<std::string> withheld_files;
  bool operator==(const View&) const = default;

  [[nodiscard]] const Mount& project() const;
  [[nodiscard]] bool keeps(std::string_view layer) const;
  // The masked paths inside the project, relative to it.
  [[nodiscard]] std::vector<std::string> hidden_in_project() const;
  // Those, all other mount points inside it, and the paths that would be masked if they existed.
  [[nodiscard]] std::vector<std::string> mounted_in_project() const;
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

Result<View> compute_view(const Caller& caller, const ProjectView& project,
                          const ViewContext& context);

}  // namespace sandboxd
