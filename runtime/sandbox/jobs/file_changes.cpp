#include "sandbox/jobs/file_changes.h"

#include <fcntl.h>

#include <algorithm>

#include "base/path.h"
#include "base/tree/file_time.h"
#include "base/units.h"
#include "ipc/codec.h"

namespace sandboxd {
namespace {

// For one scan, and for all that is remembered.
constexpr std::size_t kMostEntries = 20'000;
constexpr std::size_t kMostRemembered = 100'000;
constexpr int kDeepest = 40;
constexpr std::size_t kMostFiles = 200;
constexpr std::size_t kMostRecent = 16;
constexpr std::size_t kMostPathBytes = 24 * kKiB;

}  // namespace

INSTANTIATE_RECORD_CODEC(ChangedFiles);

ChangedFiles FileChanges::scan() {
  const std::scoped_lock lock(mutex_);
  return scan_locked();
}

ChangedFiles FileChanges::scan_locked() {
  const std::int64_t now = coarse_file_time();
  const ChangedPaths in_project = changed_in_project();
  const ChangedPaths in_temporary = temporary_record_.since(temporary_cursor_);
  Listing listing;
  entries_left_ = kMostEntries;
  list(places_.upper, places_.project_path, in_project, listing, 0);
  list(places_.temporary, "/tmp", in_temporary, listing, 0);

  // The project may be within /tmp.
  std::set<std::string> lost;
  const auto note_if_lost = [&](const auto& entry) {
    if (!listing.contains(entry.first)) lost.insert(entry.first);
  };
  for_each_changed(last_, in_project, places_.project_path, note_if_lost);
  for_each_changed(last_, in_temporary, "/tmp", [&](const auto& entry) {
    if (!is_within(entry.first, places_.project_path)) note_if_lost(entry);
  });
  const bool listed_all = in_project.is_tree() && in_temporary.is_tree();
  const bool lost_none =
      lost.empty() && !is_partial_ && std::ranges::none_of(listing, [&](const auto& entry) {
        const auto known = last_.find(entry.first);
        return entry.second.is_whiteout != (known != last_.end() && known->second.is_whiteout);
      });
  ChangedFiles changes = compare(listing, lost_none);
  changes.incomplete = changes.incomplete || entries_left_ == 0;
  is_partial_ = (is_partial_ && !listed_all) || entries_left_ == 0;
  remember(listing, lost);
  last_scan_ = now;
  return changes;
}

ChangedPaths FileChanges::changed_in_project() {
  ChangedPaths changed = places_.record->since(upper_cursor_).in(kProjectLayer);
  // A write through a mapping raises no event until the file is closed.
  for (const std::string& path : recent_) {
    const auto status = places_.upper.status_at(path);
    const auto known = last_.find(join_path(places_.project_path, path));
    if (status && known != last_.end() && known->second.changed != nanoseconds_of(status->st_ctim))
      changed.add(path, false);
  }
  return changed;
}

ChangedFiles FileChanges::compare(const Listing& listing, bool lost_none) {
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
    if (is_within(path, places_.project_path)) {
      const std::string relative = relative_to(path, places_.project_path);
      std::erase(recent_, relative);
      recent_.push_back(relative);
      if (recent_.size() > kMostRecent) recent_.pop_front();
    }
    changes.files.push_back({path, known == last_.end() && lost_none,
                             known == last_.end() ? 0 : known->second.changed, looks_the_same});
  }
  return changes;
}

void FileChanges::remember(const Listing& listing, const std::set<std::string>& lost) {
  for (const std::string& path : lost)
    whiteouts_ -= last_.extract(path).mapped().is_whiteout ? 1U : 0U;
  for (const auto& [path, stamp] : listing) {
    if (last_.size() >= kMostRemembered && !last_.contains(path)) {
      is_partial_ = true;
      continue;
    }
    whiteouts_ += stamp.is_whiteout ? 1U : 0U;
    whiteouts_ -= std::exchange(last_[path], stamp).is_whiteout ? 1U : 0U;
  }
}

void FileChanges::list(const Folder& folder, const std::string& path, const ChangedPaths& changed,
                       Listing& listing, int depth) {
  const auto has = [&](const std::string& mark) { return folder.status(mark).has_value(); };
  if (depth > 0 && std::ranges::any_of(unwatched_marks_, has)) return;
  for (const std::string& name : changed.is_tree() ? folder.readable_names() : changed.names()) {
    if (entries_left_ == 0) return;
    --entries_left_;
    const auto status =
        std::ranges::count(unwatched_folders_, name) > 0 ? std::nullopt : folder.status(name);
    if (status && (S_ISREG(status->st_mode) || S_ISCHR(status->st_mode))) {
      listing[join_path(path, name)] = {status->st_ino, status->st_size,
                                        nanoseconds_of(status->st_ctim), S_ISCHR(status->st_mode)};
    } else if (status && S_ISDIR(status->st_mode) && depth < kDeepest) {
      if (const auto inner = folder.open_folder(name))
        list(*inner, join_path(path, name), changed.in(name), listing, depth + 1);
    }
  }
}

bool FileChanges::is_addition(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (last_scan_ == 0) scan_locked();
  if (is_partial_ || whiteouts_ > 0) return false;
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
