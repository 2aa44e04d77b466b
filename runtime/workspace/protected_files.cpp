#include "workspace/protected_files.h"

#include <deque>

#include "base/ignore_rules.h"
#include "base/path.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostEntries = 20'000;

class Search {
 public:
  Search(const Folder& top, const std::vector<std::string>& patterns)
      : top_(top), patterns_(patterns) {}

  ProtectedFiles run() && {
    for (std::size_t entries = 0; !pending_.empty() && entries < kMostEntries;
         pending_.pop_front()) {
      const auto folder = top_.open_folder(pending_.front());
      if (!folder) continue;
      for (const std::string& name : folder->sorted_names().value_or(std::vector<std::string>{})) {
        ++entries;
        if (const auto status = folder->status(name))
          examine(join_path(pending_.front(), name), *status);
      }
    }
    files_.complete = pending_.empty();
    return std::move(files_);
  }

 private:
  void examine(const std::string& path, const struct stat& status) {
    const bool is_folder = S_ISDIR(status.st_mode);
    const std::string name = lowercase(name_of(path));
    if (name == ".git" && is_folder) {
      examine_git_folder(path, 0);
    } else if (name == ".git" || patterns_.matches(path, is_folder)) {
      files_.found[path] = id_of(status);
    } else if (is_folder && name != "node_modules") {
      pending_.push_back(path);
    }
  }

  // It enters only what leads to other repositories' and worktrees' settings.
  void examine_git_folder(const std::string& path, int depth) {
    const auto folder = top_.open_folder(path);
    if (!folder || depth > 16) return;
    files_.git_folders.push_back(path);
    const bool is_repository = folder->status("HEAD").has_value();
    for (const std::string& name : folder->sorted_names().value_or(std::vector<std::string>{})) {
      if (const auto status = steers_git(name) ? folder->status(name) : std::nullopt) {
        files_.found[join_path(path, name)] = id_of(*status);
      } else if (!is_repository || name == "modules" || name == "worktrees" || name == "info") {
        examine_git_folder(join_path(path, name), depth + 1);
      }
    }
  }

  const Folder& top_;
  ProtectedPaths patterns_;
  std::deque<std::string> pending_{""};
  ProtectedFiles files_;
};

}  // namespace

ProtectedFiles find_protected_files(const std::string& folder,
                                    const std::vector<std::string>& patterns) {
  const auto top = Folder::open(folder);
  return top ? Search(*top, patterns).run() : ProtectedFiles{};
}

}  // namespace sandboxd
