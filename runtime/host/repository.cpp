#include "host/repository.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "host/git_config.h"
#include "policy/project_folder.h"

namespace sandboxd {
namespace {

std::string text_of(const std::string& folder, const std::string& name) {
  const auto opened = Folder::open(folder);
  return opened ? opened->read(name).value_or("") : "";
}

std::string resolve(std::string_view path, const std::string& from) {
  path = trim(path);
  return path.empty() ? ""
                      : real_path(path.starts_with('/') ? std::string(path) : join_path(from, path))
                            .value_or("");
}

std::optional<std::string> top_of_work_tree(std::string folder) {
  for (struct stat marker{}; lstat(join_path(folder, ".git").c_str(), &marker) < 0;
       folder = parent_of(folder)) {
    if (folder.size() <= 1) return std::nullopt;
  }
  return folder;
}

std::optional<Repository> follow_pointer(const std::string& top) {
  constexpr std::string_view kKey = "gitdir:";
  const std::string pointer = text_of(top, ".git");
  const std::string own =
      pointer.starts_with(kKey) ? resolve(pointer.substr(kKey.size()), top) : "";
  if (own.empty() || is_within(own, top)) return std::nullopt;
  if (name_of(parent_of(own)) == "worktrees" &&
      resolve(text_of(own, "gitdir"), own) == join_path(top, ".git")) {
    return Repository{top, parent_of(parent_of(own)), join_path("worktrees", name_of(own))};
  }
  if (const auto trees = git_config_values(text_of(own, "config"), "worktree");
      own.contains("/modules/") && !trees.empty() && resolve(trees.back(), own) == top)
    return Repository{top, own, ""};
  return std::nullopt;
}

}  // namespace

std::optional<Repository> find_outer_repository(const std::string& project,
                                                const std::string& home) {
  struct stat marker{};
  const std::string top = top_of_work_tree(project).value_or("");
  if (top.empty() || lstat(join_path(top, ".git").c_str(), &marker) < 0) return std::nullopt;
  std::optional<Repository> found;
  if (S_ISREG(marker.st_mode)) found = follow_pointer(top);
  if (S_ISDIR(marker.st_mode) && top != project)
    found = Repository{top, join_path(top, ".git"), ""};
  // Reject a repository such as dotfiles in the home folder, whose history would expose its files.
  if (!found || !can_be_project(top, home) || !can_be_project(found->git_folder, home) ||
      is_within(project, found->git_folder))
    return std::nullopt;

  struct stat ours{};
  struct stat objects{};
  const bool same_owner = stat(project.c_str(), &ours) == 0 &&
                          lstat(join_path(found->git_folder, "objects").c_str(), &objects) == 0 &&
                          ours.st_uid == objects.st_uid;
  return same_owner ? found : std::nullopt;
}

std::map<std::string, std::string> outer_ignore_files(const std::string& project,
                                                      const Repository& repository) {
  std::map<std::string, std::string> files;
  for (std::string folder = project; folder != repository.top;) {
    folder = parent_of(folder);
    files[relative_to(folder, repository.top)] = text_of(folder, ".gitignore");
  }
  return files;
}

std::string path_in_work_tree(const std::string& project) {
  const auto top = top_of_work_tree(project);
  return top ? relative_to(project, *top) : "";
}

}  // namespace sandboxd
