#include "view/mount_list.h"

#include <algorithm>

#include "base/path.h"

namespace sandboxd {

Result<Mount> MountList::host_mount(MountKind kind, const std::string& source,
                                    const std::string& target) {
  const struct stat status = TRY(files_.status(source));
  return Mount{.kind = kind,
               .target = target,
               .source = source,
               .source_id = id_of(status),
               .mode = status.st_mode};
}

const Mount* mount_at(const std::vector<Mount>& mounts, const std::string& path) {
  const Mount* top = nullptr;
  for (const Mount& mount : mounts) {
    if (mount.kind == MountKind::pin || !is_within(path, mount.target)) continue;
    if (top == nullptr || mount.target.size() >= top->target.size()) top = &mount;
  }
  return top;
}

const Mount* MountList::host_mount_at(const std::string& path) const {
  const Mount* top = mount_at(mounts_, path);
  const bool from_host =
      top != nullptr &&
      (!top->source.empty() || !top->upper_layer_name.empty() || top->kind == MountKind::link);
  return from_host ? top : nullptr;
}

const Mount* MountList::first_with_source_in(const std::string& folder) const {
  const auto found = std::ranges::find_if(
      mounts_, [&](const Mount& mount) { return is_within(mount.source, folder); });
  return found == mounts_.end() ? nullptr : &*found;
}

void MountList::remove_with_source_in(const std::string& folder) {
  std::erase_if(mounts_, [&](const Mount& mount) { return is_within(mount.source, folder); });
}

void MountList::mask(const std::string& path, const Mount& holder) {
  if (holder.kind == MountKind::link) return;
  Mount cover{.kind = MountKind::mask, .target = path};
  if (!holder.source.empty()) {
    const std::string on_host = join_path(holder.source, relative_to(path, holder.target));
    const auto covered = files_.status(on_host);
    if (!covered) return;
    cover.source_id = id_of(*covered);
    if (holder.kind == MountKind::bind) cover.text = on_host;
  }
  if (holder.kind == MountKind::bind && holder.writable)
    pin_parents(path, std::string(holder.target));
  add(std::move(cover));
}

void MountList::mask_host_path(const std::string& path) {
  std::vector<std::pair<std::string, Mount>> places;
  for (const Mount& mount : mounts_) {
    if (mount.source.empty() || mount.source == path || !is_within(path, mount.source)) continue;
    const std::string inside = join_path(mount.target, relative_to(path, mount.source));
    if (host_mount_at(inside) == &mount) places.emplace_back(inside, mount);
  }
  for (const auto& [inside, holder] : places) mask(inside, holder);
}

// Makes each parent a mount point. Otherwise a workload could rename a parent and put its own files
// at the masked path.
void MountList::pin_parents(const std::string& path, const std::string& top) {
  for (std::string parent = parent_of(path); parent.size() > top.size();
       parent = parent_of(parent)) {
    if (std::ranges::count(mounts_, parent, &Mount::target) > 0) continue;
    add({.kind = MountKind::pin, .target = parent, .writable = true});
  }
}

std::vector<Mount> in_mount_order(std::vector<Mount> mounts) {
  std::ranges::stable_sort(
      mounts, {}, [](const Mount& mount) { return std::ranges::count(mount.target, '/'); });
  return mounts;
}

}  // namespace sandboxd
