#pragma once

#include "base/record.h"
#include "base/text.h"

namespace sandboxd {

// Something that happened on the host, at one path of a source.
struct SourceEdit {
  // `modified` keeps the inode. `replaced` is any other way of getting a new one.
  enum class Kind : std::uint8_t { modified, created, replaced, last = replaced };

  std::string path;
  Kind kind = Kind::modified;
  bool is_folder = false;
  // A workload has an inotify watch on the file itself.
  bool is_watched = false;
  // The overlay knows an entry by its lower inode. If the host renames one that was copied up and
  // is still in use, the overlay finds it again with its old upper part: a file has the wrong
  // content, and a folder cannot be opened. That has happened to this entry, or to one beneath it.
  // Or it is a file in use, whose old size the overlay has kept.
  bool needs_copy = false;
  // One of the events that this stands for was `modified`.
  bool is_written = false;
  RECORD(SourceEdit, path, kind, is_folder, is_watched, needs_copy, is_written)
};

[[nodiscard]] inline bool is_in_git_folder(std::string_view path) {
  return cat('/', path, '/').contains("/.git/");
}

}  // namespace sandboxd
