#include "daemon/stack.h"

#include <set>

#include "base/path.h"
#include "spawn/git_config.h"
#include "workspace/protected_files.h"
#include "workspace/repository.h"

namespace sandboxd {

std::vector<std::string> hidden_paths(Host& host, const std::string& source, const Policy& policy) {
  if (source.empty()) return {};
  std::vector<std::string> paths{host.locations.state_folder, host.locations.config_folder,
                                 host.locations.socket_folders.front()};
  if (const auto config = real_path(host.locations.config_file())) paths.push_back(*config);
  for (const std::string& entry : policy.hide) {
    paths.push_back(absolute_path(entry, source));
    if (const auto real = real_path(paths.back())) paths.push_back(*real);
  }
  const auto mounts = host.mounts.current();
  std::set<std::string> hidden;
  for (const std::string& path : paths) {
    for (const std::string& alias : mounts ? (*mounts)->aliases_of(path) : std::vector{path}) {
      if (is_within(alias, source)) hidden.insert(relative_to(alias, source));
      if (is_within(source, alias)) hidden.insert("");
    }
  }
  return {hidden.begin(), hidden.end()};
}

Stack stack_of(Host& host, const WorkspaceRecord& record, const Policy& policy) {
  const GitUser user = record.git_user.home.empty()
                           ? GitUser{host.locations.home, environment_value("XDG_CONFIG_HOME")}
                           : record.git_user;
  Stack stack{.record = record,
              .folder = host.store.folder_of(record.id),
              .lower = host.bases.trees_of(record.bases),
              .git_lower = host.bases.trees_of(record.git_bases),
              .hidden = hidden_paths(host, record.source, policy)};
  std::ranges::copy(policy.protect_on_apply, std::back_inserter(stack.record.protect_on_apply));
  std::ranges::move(indirectly_protected(record.source, stack.record.protect_on_apply, user),
                    std::back_inserter(stack.record.protect_on_apply));
  if (record.follows_source()) stack.lower = {stack.folder.checkout(kProjectLayer), record.source};
  const std::string git =
      record.repository ? record.repository->git_folder : record.source + "/.git";
  // They are rules of git's, so they hold only in a repository.
  if (!record.source.empty() && (path_exists(git) || path_exists(stack.folder.upper() + "/.git"))) {
    stack.global_ignore_rules = global_ignore_rules(
        user, join_path(git, record.repository ? record.repository->own_folder : ""),
        read_git_file(git + "/config"));
  }
  if (record.repository) {
    if (record.is_live()) stack.git_lower = {record.repository->git_folder};
    stack.git_lower.insert(stack.git_lower.begin(), stack.folder.checkout(kGitLayer));
    stack.outer_ignore_files = outer_ignore_files(record.source, *record.repository);
  }
  return stack;
}

Walls walls_for_reading(const Stack& stack) {
  Walls walls{.readable = stack.lower};
  std::ranges::copy(stack.git_lower, std::back_inserter(walls.readable));
  walls.readable.push_back(stack.folder.path);
  if (!stack.record.source.empty()) walls.readable.push_back(stack.record.source);
  if (stack.record.repository) walls.readable.push_back(stack.record.repository->git_folder);
  return walls;
}

}  // namespace sandboxd
