#include <algorithm>

#include "base/path.h"
#include "view/view_draft.h"

namespace sandboxd {
namespace {

Result<> add_project(ViewDraft& draft) {
  Mount mount = TRY(overlay_of(draft.project.frozen_layers, draft.project.path));
  if (!draft.project.source.empty()) {
    mount = TRY(draft.list.host_mount(draft.project.writable ? MountKind::bind : MountKind::overlay,
                                      draft.project.source, draft.project.path));
    draft.untrusted.push_back(draft.project.source);
  }
  mount.writable = mount.user_owned = mount.is_project = true;
  if (!draft.project.writable) mount.upper_layer_name = kProjectLayer;
  draft.untrusted.push_back(draft.project.path);
  draft.list.add(std::move(mount));
  return {};
}

Result<> add_grant(ViewDraft& draft, const Grant& grant) {
  const std::string option = cat(grant.writable ? "--rw " : "--ro ", grant.source);
  if (grant.target != absolute_path(grant.target, "/") || grant.target == "/" ||
      grant.target == "/dev" || is_within(grant.target, "/proc")) {
    return invalid(cat(option, ": nothing can be mounted on ", grant.target),
                   "choose another target with PATH:/TARGET");
  }
  const std::string source =
      TRY(in_context(draft.files.real_path(grant.source), grant.writable ? "--rw" : "--ro"));
  Mount mount = TRY(draft.list.host_mount(MountKind::bind, source, grant.target));
  if (S_ISCHR(mount.mode) || S_ISBLK(mount.mode)) {
    return invalid(option + ": devices cannot be granted");
  }
  mount.writable = grant.writable;
  mount.user_owned = true;
  if (grant.writable) draft.untrusted.push_back(source);
  draft.list.add(std::move(mount));
  return {};
}

// Scripts and build files keep the path by which a person entered the project. A link to the
// project itself shows nothing more.
void add_entry_link(ViewDraft& draft) {
  std::string spelled = absolute_path(draft.caller.entered_as, "/");
  std::string real = draft.files.real_path(spelled).value_or("/");
  if (!is_within(real, draft.project.path)) return;
  while (real != draft.project.path &&
         draft.files.real_path(parent_of(spelled)) == parent_of(real) &&
         name_of(spelled) == name_of(real)) {
    spelled = parent_of(spelled);
    real = parent_of(real);
  }
  const Mount* holder = mount_at(draft.list.mounts(), spelled);
  if ((holder == nullptr || holder->kind == MountKind::private_folder) &&
      !draft.has_mount_within(spelled))
    draft.list.add({.kind = MountKind::link, .target = spelled, .text = real});
}
}  // namespace

Result<View> compute_view(const Caller& caller, const ProjectView& project,
                          const ViewContext& context) {
  if (caller.home != absolute_path(caller.home, "/"))
    return invalid("the home folder is not absolute");
  ViewDraft draft{caller, project, context};
  draft.view.project_path = project.path;
  for (const auto& [text, program] : caller.policy.notes) {
    if (program.empty()) draft.view.warnings.push_back(text);
    if (!program.empty()) draft.view.clues.push_back({text, {program}});
  }
  TRY(project.system ? add_image(draft, *project.system) : add_system(draft));
  TRY(add_devices(draft));
  add_private_folders(draft);
  add_etc_files(draft);
  if (!project.system) add_ssh_settings(draft);
  TRY(add_project(draft));
  for (const Grant& grant : caller.policy.grants) TRY(add_grant(draft, grant));
  TRY(add_repository(draft));
  if (!project.system) TRY(add_toolchains(draft));
  TRY(add_git_settings(draft));
  for (const std::string& path : draft.system_credentials) {
    // Only the policy hides files inside the project.
    if (!is_within(path, project.path)) draft.hide_if_present(path);
  }
  for (const auto& [path, text] : caller.policy.generated_files)
    TRY(draft.add_settings_copy(path, text));
  if (!caller.entered_as.empty()) add_entry_link(draft);
  if (project.is_home) TRY(make_project_the_home(draft));
  TRY(hide_daemon_files(draft));
  TRY(hide_requested(draft));
  add_git_clues(draft);
  draft.view.mounts = in_mount_order(draft.list.mounts());
  return std::move(draft.view);
}
}  // namespace sandboxd
