#include "worker/git_index.h"

#include "base/folder.h"
#include "base/path.h"
#include "worker/libgit.h"

namespace sandboxd {

std::set<std::string> tracked_paths(const std::vector<std::string>& layers,
                                    const std::string& folder) {
  std::set<std::string> paths;
  for (const std::string& layer : layers) {
    const auto holder = Folder::open_without_links(join_path(layer, folder));
    const auto status = holder ? holder->status("index") : std::nullopt;
    if (!status || !S_ISREG(status->st_mode)) continue;
    const auto index =
        git_make(git_index_free, git_index_open, cat(layer, '/', folder, "/index").c_str());
    for (std::size_t number = 0; index && number < git_index_entrycount(index->get()); ++number)
      paths.insert(git_index_get_byindex(index->get(), number)->path);
    break;
  }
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
