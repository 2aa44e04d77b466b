// A view while it is worked out, and the steps that add to it. compute_view has their order.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "view/mount_list.h"
#include "view/view.h"

namespace sandboxd {

struct ViewDraft {
  const Caller& caller;
  const ProjectView& project;
  const ViewContext& context;
  HostFiles& files = context.files;
  MountList list{files};
  View view;
  // Folders in which a workload may have planted symlinks.
  std::vector<std::string> untrusted;
  std::vector<std::string> system_credentials;
  // Real paths of the host, which get a mask wherever they would show.
  std::vector<std::string> hidden;

  // Lines to add to a settings file, by its path.
  std::map<std::string, std::string> added_lines;

  // Adds a copy of a user's settings, unless the user has hidden or granted that path.
  Result<> add_settings_copy(const std::string& path, const std::string& text);
  // In the home folder it is an ordinary file, which a tool can change. Elsewhere it is read-only.
  Result<> add_generated_file(const std::string& path, const std::string& text);
  // Adds an empty, writable folder, unless something is there already.
  void add_private_folder(const std::string& path);
  // A path that the user granted by name stays visible.
  void hide_if_present(const std::string& path);
  [[nodiscard]] bool is_hidden_by_policy(const std::string& path);
  // Whether something else would be at or beneath this path.
  [[nodiscard]] bool has_mount_within(const std::string& path) const;
};

// An overlay of folders that the daemon manages.
Result<Mount> overlay_of(const std::vector<std::string>& layers, const std::string& target);

Result<> add_system(ViewDraft& draft);
Result<> add_image(ViewDraft& draft, const SystemView& system);
Result<> add_devices(ViewDraft& draft);
void add_private_folders(ViewDraft& draft);
void add_etc_files(ViewDraft& draft);
void add_ssh_settings(ViewDraft& draft);

Result<> add_repository(ViewDraft& draft);
Result<> add_git_settings(ViewDraft& draft);
void add_git_clues(ViewDraft& draft);

Result<> add_toolchains(ViewDraft& draft);

Result<> make_project_the_home(ViewDraft& draft);
Result<> hide_daemon_files(ViewDraft& draft);
Result<> hide_requested(ViewDraft& draft);

}  // namespace sandboxd
