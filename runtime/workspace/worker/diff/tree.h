#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/folder.h"

namespace sandboxd {

// A file, link or folder in some layer. Other kinds count as absent.
struct Entry {
  std::shared_ptr<const Folder> folder;
  std::string name;
  struct stat status{};

  [[nodiscard]] bool is_folder() const { return S_ISDIR(status.st_mode); }
};
using Found = std::optional<Entry>;

[[nodiscard]] inline bool is_folder(const Found& entry) { return entry && entry->is_folder(); }
// The file type and permission bits, or 0 if the entry is absent.
[[nodiscard]] mode_t mode_of(const Found& entry);
// The two forms in which a Baseline takes an entry.
[[nodiscard]] inline const Folder* folder_of(const Found& entry) {
  return entry ? entry->folder.get() : nullptr;
}
[[nodiscard]] inline std::optional<struct stat> status_of(const Found& entry) {
  return entry ? std::optional(entry->status) : std::nullopt;
}
// Compares type, mode and content. The contents of folders are not compared.
Result<bool> are_same(const Found& first, const Found& second);
// Returns a file's content or a symlink's target.
Result<std::string> content_of(const Entry& entry, std::size_t limit);

// A folder as an overlay of layers would show it, read without mounting them or following a link.
class Tree {
 public:
  // `layers` is ordered topmost first. Layers that do not exist are skipped.
  static Result<Tree> open(const std::vector<std::string>& layers);

  [[nodiscard]] Found find(const std::string& name) const;
  // Returns an empty tree unless there is a folder at this relative path.
  [[nodiscard]] Result<Tree> enter(std::string_view path) const;
  [[nodiscard]] Result<Found> find_path(const std::string& path) const;
  // Returns the content of a regular file of up to 64 MiB, and otherwise "".
  [[nodiscard]] std::string text_of(const std::string& path) const;

  // These two may return names that `find` reports as absent, such as whiteouts.
  [[nodiscard]] Result<std::set<std::string>> names() const { return names_apart_from({}); }
  // Lists only the layers that the two trees do not share, so that the cost of a comparison depends
  // only on the changes.
  [[nodiscard]] Result<std::set<std::string>> names_apart_from(const Tree& other) const;

 private:
  struct Part {
    std::shared_ptr<const Folder> folder;
    FileId id;
  };

  Result<> add(Result<Folder> folder);
  [[nodiscard]] Result<Tree> child(const std::string& name) const;

  std::vector<Part> parts_;
};

}  // namespace sandboxd
