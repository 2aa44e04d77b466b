#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"

namespace sandboxd {

// git's index file, in versions 2 to 4. libgit2 reads no split or sparse one, none without a
// checksum, and none with SHA-256 ids. Only workers parse one.
struct GitIndex {
  struct Entry {
    std::string path;
    std::uint32_t mode = 0;
    std::string id;
    // The stage, and whether the file is assumed unchanged.
    std::uint32_t flags = 0;
    std::uint32_t extended_flags = 0;
    // The file's times, inode, owner and size, and the mode again. Even `git status` can change
    // these.
    std::string stat_data;
  };
  // In git's order.
  std::vector<Entry> entries;
  std::size_t id_size = 20;
  // The raw extensions that remain valid in the file that `body` builds.
  std::string extensions;

  // `read_shared` returns the content of a file beside the index. A split index needs it to read
  // its shared index.
  using ReadShared = std::function<Result<std::string>(const std::string& name)>;
  static Result<GitIndex> parse(std::string_view bytes, const ReadShared& read_shared);

  // Also true if `path` is in a folder that a sparse index stores as one entry.
  [[nodiscard]] bool tracks(const std::string& path) const;
  [[nodiscard]] bool tracks_any_in(const std::string& folder) const;
  // The number of entries that are in only one of the two indexes.
  [[nodiscard]] std::size_t distance_to(const GitIndex& other) const;
  // Whether both indexes would produce the same commit.
  [[nodiscard]] bool stages_the_same_as(const GitIndex& other) const;
  // Whether the entries also have the same flags, such as skip-worktree and assume-unchanged.
  [[nodiscard]] bool has_the_flags_of(const GitIndex& other) const;

  // Sets skip-worktree on the files outside `folder`.
  void skip_all_but(const std::string& folder);
  // Serializes the index as version 3, without the trailing checksum.
  [[nodiscard]] std::string body() const;
};

}  // namespace sandboxd
