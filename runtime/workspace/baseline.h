#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/folder.h"
#include "workspace/store.h"

namespace sandboxd {

// A live workspace has no copy of its source. To tell later who changed a path, this notes what the
// source had there when the path first showed in the upper layer.
struct Baseline {
  struct Note {
    // The workspace's version takes in the source's changes before this file time, and no others.
    std::int64_t since = 0;
    // 0 if the source had nothing there.
    std::uint32_t mode = 0;
    // While the source's file has these two, it has the noted content.
    std::uint64_t inode = 0;
    std::int64_t changed = 0;
    // Empty for a folder, and for a large file that has not been applied.
    std::string hash;
    std::int64_t size = 0;
    // The upper layer deletes all that the source has beneath it.
    bool hides = false;
    // The source changed in the same interval as the workspace, so what it was is unknown.
    bool disputed = false;
    // The source got it from an apply, and the overlay may not have noticed that yet.
    bool applied = false;
    RECORD(Note, since, mode, inode, changed, hash, size, hides, disputed, applied)
  };

  // The `since` of the paths that the next look finds: when the command that writes them started.
  std::int64_t looked = 0;
  // The top folder has the empty path.
  std::map<std::string, Note> notes;
  // Some of the upper layer may no longer differ from the source.
  bool prune_due = false;
  RECORD(Baseline, looked, notes, prune_due)

  struct Look {
    bool altered = false;
    // Changed on both sides.
    std::vector<std::string> shadowed;
    // Applied, and then deleted without a whiteout: a folder that the workspace made, and that some
    // process has kept in use, does not know that the source has it too by now.
    std::vector<std::string> deleted;
  };

  // A missing or damaged file gives one that suspects each change since the workspace was made.
  static Baseline load(const WorkspaceFolder& folder, const WorkspaceRecord& record);
  [[nodiscard]] Result<> save(const std::string& path) const;

  // Brings the notes up to date. It enters only folders that the source has, or had. At the
  // `outdated` paths, the workspace was shown an older file than the source's.
  Look look(const Folder& upper, const Folder& source, const std::set<std::string>& outdated = {});

  // The source was given the upper layer's version of `path`, whose last name the two folders hold.
  // The content is not noted from the source, which the user may have edited again already.
  Result<> note_applied(const std::string& path, const Folder& upper, const Folder& source);

  // Of the path's own note, or else that of the nearest folder above it.
  [[nodiscard]] std::int64_t since_of(std::string path) const;
  // Then its files may be new to the source, however old their times are.
  [[nodiscard]] bool may_have_moved_in(const std::string& path, const struct stat& folder) const;
  // For both, `folder` holds the last name of `path`, if `status` says that there is one.
  [[nodiscard]] bool source_has_changed(const std::string& path, const Folder* folder,
                                        const std::optional<struct stat>& status) const;
  [[nodiscard]] bool is_as_noted(const std::string& path, const Folder* folder,
                                 const std::optional<struct stat>& status) const;
};

}  // namespace sandboxd
