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

struct ProjectView {
  // Where it appears.
  std::string path = kEmptyProject;
  // The real path of the host folder that shows through it, if one does.
  std::string source;
  // Bound, not overlaid.
  bool writable = false;
  bool operator==(const ProjectView&) const = default;
};

struct View {
  // Parents before children. Overlays have no upper layer yet.
  std::vector<Mount> mounts;
  std::string home;
  std::string project_path;
  std::vector<std::string> warnings;
  bool operator==(const View&) const = default;

  [[nodiscard]] const Mount& project() const;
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
