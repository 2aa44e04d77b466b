#include "sandbox/jobs/file_changes.h"

#include <fcntl.h>

#include <algorithm>

#include "base/path.h"
#include "base/tree/file_time.h"
#include "base/units.h"
#include "ipc/codec.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostEntries = 20'000;
constexpr int kDeepest = 40;
constexpr std::size_t kMostFiles = 200;
constexpr std::size_t kMostPathBytes = 24 * kKiB;

}  // namespace

INSTANTIATE_RECORD_CODEC(ChangedFiles);

ChangedFiles FileChanges::scan() {
  const std::scoped_lock lock(mutex_);
  const std::int64_t now = coarse_file_time();
  Listing listing;
  entries_left_ = kMostEntries;
  list(places_.upper, places_.project_path, listing, 0);
  list(places_.temporary, "/tmp", listing, 0);

  const auto is_whiteout = [](const auto& entry) { return entry.second.is_whiteout; };
  const bool lost_none =
      std::ranges::all_of(last_,
                          [&](const auto& entry) { return listing.contains(entry.first); }) &&
      std::ranges::count_if(listing, is_whiteout) == std::ranges::count_if(last_, is_whiteout);
  ChangedFiles changes;
  std::size_t path_bytes = 0;
  for (const auto& [path, stamp] : listing) {
    const auto known = last_.find(path);
    const bool looks_the_same = known != last_.end() && known->second == stamp;
    if (stamp.is_whiteout || (looks_the_same && stamp.changed < last_scan_)) continue;
    path_bytes += path.size();
    if (changes.files.size() == kMostFiles || path_bytes > kMostPathBytes) {
      changes.incomplete = true;
      break;
    }
    changes.files.push_back({path, known == last_.end() && lost_none,
                             known == last_.end() ? 0 : known->second.changed, looks_the_same});
  }
  changes.incomplete = changes.incomplete || entries_left_ == 0;
  last_ = std::move(listing);
  last_scan_ = now;
  return changes;
}

void FileChanges::list(const Folder& folder, const std::string& path, Listing& listing, int depth) {
  const auto names = folder.readable_names();
  if (depth > 0 && std::ranges::find_first_of(names, unwatched_marks_) != names.end()) return;
  for (const std::string& name : names) {
    if (entries_left_ == 0) return;
    --entries_left_;
    const auto status =
        std::ranges::count(unwatched_folders_, name) > 0 ? std::nullopt : folder.status(name);
    if (status && (S_ISREG(status->st_mode) || S_ISCHR(status->st_mode))) {
      listing[join_path(path, name)] = {status->st_ino, status->st_size,
                                        nanoseconds_of(status->st_ctim), S_ISCHR(status->st_mode)};
    } else if (status && S_ISDIR(status->st_mode) && depth < kDeepest) {
      if (const auto inner = folder.open_folder(name))
        list(*inner, join_path(path, name), listing, depth + 1);
    }
  }
}

bool FileChanges::is_addition(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (last_scan_ == 0) {
    entries_left_ = kMostEntries;
    list(places_.upper, places_.project_path, last_, 0);
    last_scan_ = coarse_file_time();
  }
  if (entries_left_ == 0 ||
      std::ranges::any_of(last_, [](const auto& entry) { return entry.second.is_whiteout; }))
    return false;
  if (path != absolute_path(path, "/") || path.contains('\0')) return false;
  const auto find = [](const Folder& folder, const std::string& relative) {
    return folder.open_file(relative, O_PATH | O_NOFOLLOW);
  };
  if (!is_within(path, places_.project_path))
    return is_within(path, "/tmp") && find(places_.temporary, relative_to(path, "/tmp"));
  const std::string relative = relative_to(path, places_.project_path);
  // First, so that the answer tells nothing of a path that is hidden.
  if (!find(places_.upper, relative)) return false;
  return std::ranges::all_of(places_.originals, [&](const std::string& original) {
    const auto folder = Folder::open(original);
    const auto found = folder ? find(*folder, relative) : fail(folder.error());
    return !found && found.error().error_number == ENOENT;
  });
}

}  // namespace sandboxd
