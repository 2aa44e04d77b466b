#include "view/view.h"

#include <algorithm>

#include "base/path.h"

namespace sandboxd {

const Mount& View::project() const { return *std::ranges::find_if(mounts, &Mount::is_project); }

bool View::keeps(std::string_view layer) const {
  return std::ranges::count(mounts, layer, &Mount::upper_layer_name) > 0;
}

std::vector<std::string> View::hidden_in_project() const {
  std::vector<std::string> paths;
  for (const Mount& mount : mounts) {
    if (mount.kind == MountKind::mask && is_within(mount.target, project_path)) {
      paths.push_back(relative_to(mount.target, project_path));
    }
  }
  return paths;
}

std::vector<std::string> View::mounted_in_project() const {
  std::vector<std::string> paths = hidden_but_absent;
  for (const Mount& mount : mounts) {
    if (!mount.is_project && is_within(mount.target, project_path))
      paths.push_back(relative_to(mount.target, project_path));
  }
  return paths;
}

std::optional<std::string> View::uncovered_path() const {
  for (const Mount& mount : mounts) {
    struct stat status{};
    if (mount.kind == MountKind::mask && !mount.text.empty() &&
        lstat(mount.text.c_str(), &status) == 0 && id_of(status) != mount.source_id)
      return mount.text;
  }
  return std::nullopt;
}

bool View::hides_as_much_as(const View& other) const {
  return std::ranges::all_of(other.mounts, [&](const Mount& wanted) {
    return wanted.kind != MountKind::mask || std::ranges::any_of(mounts, [&](const Mount& mount) {
             return mount.kind == MountKind::mask && mount.target == wanted.target;
           });
  });
}

bool View::writes_to_host() const {
  return std::ranges::any_of(
      mounts, [](const Mount& mount) { return mount.kind == MountKind::bind && mount.writable; });
}

}  // namespace sandboxd
