#include "workspace/layer_resolver.h"

#include <set>

#include "base/path.h"
#include "host/git_config.h"
#include "host/protected_files.h"
#include "host/repository.h"

namespace sandboxd {

std::vector<std::string> LayerResolver::hidden_paths(const std::string& source,
                                                     const Policy& policy) const {
  if (source.empty()) return {};
  std::vector<std::string> paths{locations_.state_folder, locations_.config_folder,
                                 locations_.socket_folders.front()};
  if (const auto config = real_path(locations_.config_file())) paths.push_back(*config);
  std::vector<std::string> entries = searches_.find(policy, {source, source});
  std::ranges::copy(policy.hide, std::back_inserter(entries));
  for (const std::string& entry : entries) {
    paths.push_back(absolute_path(entry, source));
    if (const auto real = real_path(paths.back())) paths.push_back(*real);
  }
  const auto mounts = mounts_.current();
  std::set<std::string> hidden;
  for (const std::string& path : paths) {
    for (const std::string& alias : mounts ? (*mounts)->aliases_of(path) : std::vector{path}) {
      if (is_within(alias, source)) hidden.insert(relative_to(alias, source));
      if (is_within(source, alias)) hidden.insert("");
    }
  }
  return {hidden.begin(), hidden.end()};
}

LayerStack LayerResolver::stack_of(const WorkspaceRecord& record, const WorkspaceFolder& folder,
                                   const Policy& policy) const {
  const GitUser user = record.git_user.home.empty()
                           ? GitUser{locations_.home, environment_value("XDG_CONFIG_HOME")}
                           : record.git_user;
  LayerStack stack{.record = record,
                   .folder = folder,
                   .lower = store_.bases.trees_of(record.bases),
                   .git_lower = store_.bases.trees_of(record.git_bases),
                   .hidden = hidden_paths(record.source, policy)};
  std::ranges::copy(policy.protect_on_apply, std::back_inserter(stack.record.protect_on_apply));
  std::ranges::move(indirectly_protected(record.source, stack.record.protect_on_apply, user),
                    std::back_inserter(stack.record.protect_on_apply));
  if (record.follows_source()) stack.lower = {stack.folder.checkout(kProjectLayer), record.source};
  const std::string git =
      record.repository ? record.repository->git_folder : record.source + "/.git";
  // The global ignore rules are git's, so they hold only in a repository.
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

WorkerPermissions permissions_to_read(const LayerStack& stack) {
  WorkerPermissions permissions{.readable = stack.lower};
  std::ranges::copy(stack.git_lower, std::back_inserter(permissions.readable));
  permissions.readable.push_back(stack.folder.path);
  if (!stack.record.source.empty()) permissions.readable.push_back(stack.record.source);
  if (stack.record.repository) permissions.readable.push_back(stack.record.repository->git_folder);
  return permissions;
}

}  // namespace sandboxd
