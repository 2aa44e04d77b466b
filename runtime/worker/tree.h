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
// With the type; 0 if it is absent.
[[nodiscard]] mode_t mode_of(const Found& entry);
// By type, mode and content. What folders hold is not compared.
Result<bool> are_same(const Found& first, const Found& second);
// Of a file, or a link's target.
Result<std::string> content_of(const Entry& entry, std::size_t limit);

// A folder as an overlay of layers would show it, read without mounting them or following a link.
class Tree {
 public:
  // Topmost first. Layers that do not exist are passed over.
  static Result<Tree> open(const std::vector<std::string>& layers);

  [[nodiscard]] Found find(const std::string& name) const;
  // Empty unless there is a folder at this relative path.
  [[nodiscard]] Result<Tree> enter(std::string_view path) const;
  [[nodiscard]] Result<Found> find_path(const std::string& path) const;
  // Empty unless it is a small regular file.
  [[nodiscard]] std::string text_of(const std::string& path) const;

  // These may hold names that `find` says are absent.
  [[nodiscard]] Result<std::set<std::string>> names() const { return names_apart_from({}); }
  // Only those in layers that the two do not share, which is what keeps a comparison's cost to
  // that of the changes.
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
