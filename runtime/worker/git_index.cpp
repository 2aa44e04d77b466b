#include "worker/git_index.h"

#include "base/path.h"
#include "worker/libgit.h"

namespace sandboxd {

Result<std::set<std::string>> tracked_paths(const std::string& index_path) {
  const auto index = TRY(git_make(git_index_free, git_index_open, index_path.c_str()));
  std::set<std::string> paths;
  for (std::size_t number = 0; const auto* entry = git_index_get_byindex(index.get(), number);
       ++number)
    paths.insert(entry->path);
  return paths;
}

Result<> skip_unshown_entries(const IndexOrder& order) {
  const auto index = TRY(git_make(git_index_free, git_index_open, order.path.c_str()));
  for (std::size_t number = 0; const auto* entry = git_index_get_byindex(index.get(), number);
       ++number) {
    if (is_within(entry->path, order.shown) || git_index_entry_is_conflict(entry) != 0) continue;
    git_index_entry skipped = *entry;
    skipped.flags_extended |= GIT_INDEX_ENTRY_SKIP_WORKTREE;
    TRY(check_git(git_index_add(index.get(), &skipped)));
  }
  return check_git(git_index_write(index.get()));
}

}  // namespace sandboxd
