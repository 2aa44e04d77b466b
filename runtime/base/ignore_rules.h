#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

// Whether one name, with no slash, fits a shell pattern.
[[nodiscard]] bool name_matches(const std::string& pattern, std::string_view name);

// Patterns with the meaning that they have in .gitignore. libgit2's need a work tree on disk, and a
// workspace is only a stack of layers.
class IgnoreRules {
 public:
  // The lines of a file in `folder`, which is relative to the top.
  void add(std::string_view folder, std::string_view lines);
  // The last rule that matches decides. The folders above `path` are the caller's concern.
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
  // `mode` has the file's type. A link also matches if it stands for a folder above a protected
  // path, since any folder could then supply that path.
  [[nodiscard]] bool matches(std::string_view path, mode_t mode) const;

 private:
  IgnoreRules rules_;
  IgnoreRules parents_;
};

// Whether git runs, or takes orders from, this path in a .git folder.
[[nodiscard]] bool steers_git(std::string_view path_in_git_folder);

}  // namespace sandboxd
