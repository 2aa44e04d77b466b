#include "host/protected_files.h"

#include <unistd.h>

#include <climits>
#include <deque>
#include <set>

#include "base/path.h"
#include "git/ignore_rules.h"
#include "host/git_config.h"
#include "host/repository.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostSearched = 20'000;

class Search {
 public:
  Search(const Folder& top, const std::vector<std::string>& patterns)
      : top_(top), patterns_(patterns) {}

  ProtectedFiles run(const ChangedPaths& changed, ProtectedFiles earlier) && {
    if (!changed.is_tree()) files_ = std::move(earlier);
    std::erase_if(files_.found, [&](const auto& entry) { return changed.contains(entry.first); });
    std::erase_if(files_.git_folders,
                  [&](const std::string& path) { return changed.contains(path); });
    pending_.emplace_back("", &changed);
    for (std::size_t entries = 0; !pending_.empty() && entries < kMostSearched;
         pending_.pop_front()) {
      const auto& [path, inside] = pending_.front();
      const auto folder = top_.open_folder(path);
      if (!folder) {
        // A workload can make its own folder unreadable, and the user can undo that later. So such
        // a folder leaves the search incomplete.
        if (struct stat status{};
            fstatat(top_.get(), path.c_str(), &status, 0) == 0 && status.st_uid == geteuid())
          files_.has_unreadable_folder = true;
        continue;
      }
      for (const std::string& name :
           inside->is_tree() ? folder->sorted_names().value_or(std::vector<std::string>{})
                             : inside->names()) {
        ++entries;
        if (const auto status = folder->status(name))
          examine(join_path(path, name), *status, inside->in(name));
      }
    }
    files_.complete = files_.complete && pending_.empty() && !files_.has_unreadable_folder;
    return std::move(files_);
  }

 private:
  void examine(const std::string& path, const struct stat& status, const ChangedPaths& changed) {
    const bool is_folder = S_ISDIR(status.st_mode);
    const std::string name = lowercase(name_of(path));
    if (name == ".git" && is_folder) {
      // What is searched in there depends on what else it holds.
      const auto found = beneath(files_.found, path);
      files_.found.erase(found.begin(), found.end());
      const auto folders = beneath(files_.git_folders, path);
      files_.git_folders.erase(folders.begin(), folders.end());
      examine_git_folder(path, 0);
    } else if (name == ".git" || patterns_.matches(path, status.st_mode)) {
      files_.found[path] = id_of(status);
    } else if (is_folder && name != "node_modules") {
      pending_.emplace_back(path, &changed);
    }
  }

  // Enters only the subfolders that can lead to settings, such as those of submodules and
  // worktrees.
  void examine_git_folder(const std::string& path, int depth) {
    const auto folder = top_.open_folder(path);
    if (!folder || depth > 16) return;
    files_.git_folders.insert(path);
    const bool is_repository = folder->status("HEAD").has_value();
    for (const std::string& name : folder->sorted_names().value_or(std::vector<std::string>{})) {
      if (const auto status = is_git_control_file(name) ? folder->status(name) : std::nullopt) {
        files_.found[join_path(path, name)] = id_of(*status);
      } else if (!is_repository || name == "modules" || name == "worktrees" || name == "info") {
        examine_git_folder(join_path(path, name), depth + 1);
      }
    }
  }

  const Folder& top_;
  ProtectedPaths patterns_;
  std::deque<std::pair<std::string, const ChangedPaths*>> pending_;
  ProtectedFiles files_;
};

// Adds the target of `path` if it is a symlink, and of each symlink in it if it is a folder.
void add_link_targets(const std::string& path, std::set<std::string>& targets) {
  const auto folder = Folder::open(path);
  std::vector<std::string> names{""};
  if (folder) std::ranges::move(folder->readable_names(), std::back_inserter(names));
  for (const std::string& name : names) {
    const std::string link = join_path(path, name);
    const std::string target = link_target(link);
    if (target.empty()) continue;
    targets.insert(absolute_path(target, parent_of(link)));
    targets.insert(real_path(link).value_or(link));
  }
}

}  // namespace

std::vector<std::string> indirectly_protected(const std::string& folder,
                                              const std::vector<std::string>& patterns,
                                              const GitUser& user) {
  const auto top = Folder::open(folder);
  if (!top) return {};
  const auto repository = find_outer_repository(folder, "/nonexistent");
  const std::string git = repository ? repository->git_folder : folder + "/.git";
  std::set<std::string> targets;
  add_link_targets(git + "/hooks", targets);
  const GitConfigPaths configured =
      git_config_paths(user, git, repository ? repository->top : folder);
  for (const auto& paths : {configured.hook_folders, configured.other_files}) {
    for (const std::string& path : paths) {
      targets.insert({path, real_path(path).value_or(path)});
      add_link_targets(path, targets);
    }
  }
  const ProtectedPaths direct(patterns);
  for (const std::string& name : top->readable_names()) {
    if (const auto status = top->status(name); status && direct.matches(name, status->st_mode))
      add_link_targets(join_path(folder, name), targets);
  }
  std::vector<std::string> found;
  for (const std::string& target : targets) {
    if (target != folder && is_within(target, folder))
      found.push_back('/' + as_literal_pattern(relative_to(target, folder)));
  }
  return found;
}

bool may_hold_protected_files(const std::string& path) {
  const std::string name = lowercase(name_of(path));
  return name != "node_modules" && !cat('/', path).ends_with("/.git/objects");
}

ProtectedFiles find_protected_files(const std::string& folder,
                                    const std::vector<std::string>& patterns,
                                    const ChangedPaths& changed, ProtectedFiles earlier) {
  const auto top = Folder::open(folder);
  if (!top) return {};
  if (changed.empty()) return earlier;
  return Search(*top, patterns).run(changed, std::move(earlier));
}

}  // namespace sandboxd
