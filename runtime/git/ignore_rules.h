#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

// Whether one name, with no slash, fits a shell pattern.
[[nodiscard]] bool name_matches(const std::string& pattern, std::string_view name);

// Matches patterns as .gitignore does. libgit2's matcher needs a work tree on disk, but a workspace
// is only a stack of layers.
class IgnoreRules {
 public:
  // Adds the lines of an ignore file in `folder`, which is relative to the top of the work tree.
  void add(std::string_view folder, std::string_view lines);
  // The last matching rule wins. The caller must check the parent folders of `path` itself.
  [[nodiscard]] bool matches(std::string_view path, bool is_folder) const;

  // A walk drops a folder's rules when it leaves the folder.
  [[nodiscard]] std::size_t size() const { return rules_.size(); }
  void truncate(std::size_t size) { rules_.resize(size); }

 private:
  struct Rule {
    std::string folder;
    std::vector<std::string> names;
    bool anchored = false;
    bool negated = false;
    bool folders_only = false;
  };

  std::vector<Rule> rules_;
};

// A policy's `protect_on_apply`. Case is ignored, as some file systems ignore it.
class ProtectedPaths {
 public:
  explicit ProtectedPaths(const std::vector<std::string>& patterns);
  // `mode` gives the file's type. A symlink also matches if it replaces a parent folder of a
  // protected path, because its target could then supply that path.
  [[nodiscard]] bool matches(std::string_view path, mode_t mode) const;

 private:
  IgnoreRules rules_;
  IgnoreRules parents_;
};

// Whether this path in a .git folder is a hook, or a file that controls how git behaves.
[[nodiscard]] bool is_git_control_file(std::string_view path_in_git_folder);

}  // namespace sandboxd
