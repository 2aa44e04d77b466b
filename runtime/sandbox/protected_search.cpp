#include "sandbox/protected_search.h"

#include "base/tree/copy_file.h"

namespace sandboxd {

namespace {

constexpr std::size_t kMostWatchedFolders = 10'000;

Folder open_if_local(const std::string& path) {
  auto folder = Folder::open(path);
  return folder && is_local_file_system(*folder) ? std::move(*folder) : Folder();
}

}  // namespace

ProtectedSearch::ProtectedSearch(SharedInotify& inotify, std::string folder, bool has_mounts)
    : folder_(std::move(folder)),
      record_(inotify, has_mounts ? Folder() : open_if_local(folder_),
              {may_hold_protected_files, kMostWatchedFolders}) {}

ProtectedFiles ProtectedSearch::find(std::vector<std::string> patterns, const GitUser& user) {
  std::ranges::move(indirectly_protected(folder_, patterns, user), std::back_inserter(patterns));
  const std::scoped_lock lock(mutex_);
  ChangedPaths changed = record_.since(cursor_);
  if (patterns != patterns_ || files_.has_unreadable_folder) changed.add("");
  patterns_ = std::move(patterns);
  return files_ = find_protected_files(folder_, patterns_, changed, std::move(files_));
}

std::shared_ptr<ProtectedSearch> ProtectedSearches::of(const std::string& folder, FileId id,
                                                       const MountTable& mounts) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(searches_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<ProtectedSearch>& known =
      searches_[cat(id.device, ' ', id.inode, ' ', mounts.generation(), ' ', folder)];
  auto search = known.lock();
  if (!search)
    known = search = std::make_shared<ProtectedSearch>(
        inotify_, folder, mounts.first_mount_beneath(folder).has_value());
  return search;
}

}  // namespace sandboxd
