#include "view/view_draft.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "policy/hide_entry.h"
#include "view/hide_patterns.h"

namespace sandboxd {

Result<> ViewDraft::add_generated_file(const std::string& path, const std::string& text) {
  if (path != absolute_path(path, "/") || path == "/")
    return invalid(cat("no file can be made at ", path));
  const Mount* holder = mount_at(list.mounts(), path);
  list.add({.kind = MountKind::generated_file,
            .target = path,
            .mode = S_IFREG | 0644,
            .writable = holder != nullptr && holder->kind == MountKind::private_folder,
            .text = text});
  return {};
}

Result<> ViewDraft::add_settings_copy(const std::string& path, const std::string& text) {
  const Mount* holder = list.host_mount_at(path);
  const auto is_granted = [&](const Grant& grant) { return grant.target == holder->target; };
  // It could not be mounted through a symlink, and then the original is not there either.
  const auto lacks_mount_point = [&] {
    const std::string original = join_path(holder->source, relative_to(path, holder->target));
    return holder->kind == MountKind::bind &&
           (!files.exists(original) || files.real_path(parent_of(original)) != parent_of(original));
  };
  if (is_hidden_by_policy(path) ||
      (holder != nullptr &&
       (std::ranges::any_of(caller.policy.grants, is_granted) || lacks_mount_point()))) {
    view.withheld_files.push_back(path);
    return {};
  }
  return add_generated_file(path, text + added_lines[path]);
}

void ViewDraft::add_private_folder(const std::string& path) {
  const Mount* holder = mount_at(list.mounts(), path);
  if (path == "/" || path == "/dev" || is_kernel_folder(path) ||
      (holder != nullptr && holder->target != "/"))
    return;
  list.add({.kind = MountKind::private_folder,
            .target = path,
            .mode = S_IFDIR | 0700,
            .writable = true});
}

void ViewDraft::hide_if_present(const std::string& path) {
  if (const auto real = files.real_path(path)) hidden.push_back(*real);
}

bool ViewDraft::is_hidden_by_policy(const std::string& path) {
  const auto real =
      caller.policy.hide.empty() ? invalid("nothing is hidden") : files.real_path(path);
  if (!real) return false;
  const HidePatterns patterns(caller.policy.hide, project.path);
  return patterns.covers(path) || patterns.covers(*real) ||
         std::ranges::any_of(caller.policy.hide, [&](const std::string& entry) {
           return !is_only_a_pattern(entry) &&
                  is_within(*real,
                            files.real_path(absolute_path(entry, project.path)).value_or("-"));
         });
}

bool ViewDraft::has_mount_within(const std::string& path) const {
  return std::ranges::any_of(list.mounts(),
                             [&](const Mount& mount) { return is_within(mount.target, path); });
}

Result<Mount> overlay_of(const std::vector<std::string>& layers, const std::string& target) {
  Mount mount{.kind = MountKind::overlay, .target = target, .layers = {.lower = layers}};
  if (!layers.empty())
    mount.mode = TRY(stat_of(TRY(open_file(layers.front(), O_PATH)).get())).st_mode;
  return mount;
}

}  // namespace sandboxd
