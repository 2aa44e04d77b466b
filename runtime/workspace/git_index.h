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
    // The file's times, inode, owner and size, and the mode again. Only looking changes these.
    std::string stat_data;
  };
  // In git's order.
  std::vector<Entry> entries;
  std::size_t id_size = 20;
  // Those that still hold for a file that `body` makes.
  std::string extensions;

  // `read_shared` gives the content of the named file beside it, which a split index builds on.
  using ReadShared = std::function<Result<std::string>(const std::string& name)>;
  static Result<GitIndex> parse(std::string_view bytes, const ReadShared& read_shared);

  // Also if it is in a folder that a sparse index has as one entry.
  [[nodiscard]] bool tracks(const std::string& path) const;
  // How many entries only one of the two has.
  [[nodiscard]] std::size_t distance_to(const GitIndex& other) const;
  // Whether a commit of either would be the same.
  [[nodiscard]] bool stages_the_same_as(const GitIndex& other) const;
  // Whether they also pass over the same files of the work tree.
  [[nodiscard]] bool has_the_flags_of(const GitIndex& other) const;

  // Makes git pass over the files that are not within `folder`.
  void skip_all_but(const std::string& folder);
  // A whole file of version 3, but for the checksum at its end.
  [[nodiscard]] std::string body() const;
};

}  // namespace sandboxd
