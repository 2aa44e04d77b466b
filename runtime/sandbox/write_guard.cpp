#include "sandbox/write_guard.h"

#include "base/path.h"
#include "view/mount_list.h"

namespace sandboxd {

WriteGuard::WriteGuard(View& view, const Caller& caller, ProtectedSearches& searches,
                       const MountTable& host_mounts) {
  if (!view.writes_to_host()) return;
  patterns_ = caller.policy.protect_on_apply;
  git_user_ = caller.git_user;
  std::vector<Mount> mounts = view.mounts;
  for (const Mount& grant : view.mounts) {
    if (grant.kind != MountKind::bind || !grant.writable) continue;
    const auto& search = searches_[grant.source] =
        searches.of(grant.source, grant.source_id, host_mounts);
    const ProtectedFiles& files = by_folder_[grant.source] = search->find(patterns_, git_user_);
    const auto pin = [&](const std::string& path, bool writable) {
      const std::string target = join_path(grant.target, path);
      // What the user granted or hid by name stays as they said.
      const bool is_covered = std::ranges::any_of(view.mounts, [&](const Mount& other) {
        return other.kind != MountKind::pin && other.target.size() > grant.target.size() &&
               is_within(target, other.target);
      });
      if (!is_covered)
        mounts.push_back({.kind = MountKind::pin, .target = target, .writable = writable});
    };
    for (const std::string& path : files.git_folders) pin(path, true);
    for (const auto& [path, id] : files.found) pin(path, false);
  }
  view.mounts = in_mount_order(std::move(mounts));
}

bool WriteGuard::covers_all() const {
  return std::ranges::all_of(by_folder_, [](const auto& entry) { return entry.second.complete; });
}

void WriteGuard::add_findings(Report& report) const {
  constexpr std::size_t kMostNamed = 20;
  std::vector<std::string>& paths = report.protected_paths;
  for (const auto& [folder, before] : by_folder_) {
    const ProtectedFiles now = searches_.at(folder)->find(patterns_, git_user_);
    for (const auto& [path, id] : now.found) {
      const auto known = before.found.find(path);
      if ((known == before.found.end() || known->second != id) && paths.size() < kMostNamed)
        paths.push_back(join_path(folder, path));
    }
    if (before.complete && !now.complete)
      report.warnings.push_back(
          folder + " could not be searched whole for new files that programs on the host may run");
  }
  if (!paths.empty())
    report.warnings.push_back("review these new files, which programs on the host may run: " +
                              join(paths, ", "));
}

}  // namespace sandboxd
