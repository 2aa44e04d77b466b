#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/folder.h"
#include "base/tree/changed_paths.h"
#include "store/records.h"
#include "store/workspace_folder.h"
#include "store/workspace_record.h"

namespace sandboxd {

// A larger file is not merged, and gets no hash until an apply.
inline constexpr off_t kLargestMerged = 8 * kMiB;

// A live workspace has no copy of its source. To tell later who changed a path, this notes what the
// source had there when the path first showed in the upper layer.
struct Baseline : BaselineRecord {
  struct Scan {
    bool altered = false;
    // Changed on both sides.
    std::set<std::string> shadowed;
    // Paths that were applied, and then deleted without a whiteout. That happens in a folder that
    // the workspace made and a process kept in use, since the overlay has not seen the source's
    // copy.
    std::set<std::string> deleted;
    // The source has gained these in an applied folder that hides it.
    std::set<std::string> unseen;
    // The new inodes of folders that the user has replaced, and that the workspace does not hide.
    std::map<std::string, std::uint64_t> replaced_folders;
    std::set<std::string> git_folders;
    // The files with a known base that were written since `written_since`.
    std::vector<std::string> written;
    // The shadowed and unseen paths outside .git. A value changes whenever either side does.
    std::map<std::string, std::string> behind;
  };

  struct ScanParams {
    // Here the workspace was shown an older file than the source's.
    std::set<std::string> outdated;
    std::int64_t written_since = 0;
    // What has changed on either side since `earlier`, whose other findings still hold.
    ChangedPaths changed = ChangedPaths::everything();
    Scan earlier;
  };

  // If the file is missing or damaged, the baseline suspects each change since the workspace was
  // made.
  static Baseline load(const WorkspaceFolder& folder, const WorkspaceRecord& record);
  [[nodiscard]] Result<> save(const std::string& path) const;
  // The same, if only `scan` and `settle` have changed the notes since the last call. It appends to
  // a large file, and so costs what has changed.
  Result<> save_changes(const std::string& path);

  // Brings the notes up to date. It enters only folders that the source has, or had.
  Scan scan(const Folder& upper, const Folder& source, ScanParams params);
  Scan scan(const Folder& upper, const Folder& source) { return scan(upper, source, {}); }

  // The source was given the upper layer's version of `path`, whose last name the two folders hold.
  // The content is not noted from the source, which the user may have edited again already.
  Result<> note_applied(const std::string& path, const Folder& upper, const Folder& source,
                        bool is_added, const std::string& known_hash = {});

  // Makes the entry `name` of `folder` the base of `path`, or nothing if there is no such entry.
  Result<> note_base(const std::string& path, const Folder& folder, const std::string& name,
                     const std::string& known_hash = {});
  // Gives `path` and the folders above it the notes that they lack, from the source as it is now.
  // What has changed there from the file time `since` on is in doubt.
  void note_missing(const std::string& path, const Folder& source,
                    std::optional<std::int64_t> since = {});
  // For an entry of the source that is unchanged, but is known to be so only by its ctime. The note
  // then outlasts a move aside and back. Returns whether it made one.
  bool note_before_move(const std::string& path, const Folder& source);
  // Drops the notes of the path, and of all beneath it.
  void forget(const std::string& path);
  // For the start of a command, which sees all that was rebased or replaced so far. Returns whether
  // any note has changed.
  bool settle(const std::map<std::string, std::uint64_t>& replaced_folders);

  // The path itself if it has a note, or else the nearest folder above it that has one.
  [[nodiscard]] std::string nearest_noted(std::string path) const;
  [[nodiscard]] std::int64_t since_of(const std::string& path) const;
  // The upper layer hides the source's entries at a folder above `path`.
  [[nodiscard]] bool is_beneath_opaque(std::string path) const;
  // If a folder was moved to `path`, its files may be new there, however old their times are.
  [[nodiscard]] bool may_have_moved_in(const std::string& path, const struct stat& folder) const;
  // For both, `folder` holds the last name of `path`, if `status` says that there is one.
  [[nodiscard]] bool source_has_changed(const std::string& path, const Folder* folder,
                                        const std::optional<struct stat>& status) const;
  [[nodiscard]] bool is_as_noted(const std::string& path, const Folder* folder,
                                 const std::optional<struct stat>& status) const;

  // The paths whose notes had a `rebased_to` when they were loaded.
  std::vector<std::string> rebased;
  // The file as `save_changes` left it, and what has changed since.
  struct Stored {
    std::string version;
    std::size_t appended_notes = 0;
    std::set<std::string> unsaved;
  } stored;
};

}  // namespace sandboxd
