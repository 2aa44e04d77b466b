#include "worker/merge_command.h"

#include "worker/git_files.h"
#include "worker/libgit.h"

namespace sandboxd {
namespace {

Result<bool> has_staged_changes(git_repository* objects, const git_oid& head,
                                const Result<GitIndex>& index) {
  const auto commit = TRY(git_make(git_commit_free, git_commit_lookup, objects, &head));
  const auto tree = TRY(git_make(git_tree_free, git_commit_tree, commit.get()));
  const auto listing = TRY(git_make(git_index_free, git_index_new));
  TRY(check_git(git_index_read_tree(listing.get(), tree.get())));
  GitIndex committed;
  for (std::size_t number = 0; const auto* entry = git_index_get_byindex(listing.get(), number);
       ++number) {
    committed.entries.push_back(
        {entry->path, entry->mode, {reinterpret_cast<const char*>(entry->id.id), GIT_OID_RAWSZ}});
  }
  return !index || !index->stages_the_same_as(committed);
}

}  // namespace

Result<std::string> merge_command(const Tip& tip, const std::string& own_folder,
                                  const std::string& branch) {
  const Tree git = TRY(Tree::open({tip.git_folder}));
  const std::string current = refs_of(git, own_folder)[""];
  const std::string reset = "git reset " + branch;
  if (current.empty()) return reset;
  git_oid head{};
  git_oid target{};
  TRY(check_git(git_oid_fromstrp(&head, current.c_str())));
  TRY(check_git(git_oid_fromstrp(&target, tip.commit.c_str())));
  const auto database =
      TRY(git_make(git_odb_free, git_odb_open, (tip.git_folder + "/objects").c_str()));
  const auto objects = TRY(git_make(git_repository_free, git_repository_wrap_odb, database.get()));
  if (git_graph_descendant_of(objects.get(), &target, &head) != 1) {
    return cat(
        "tree=$(git merge-tree --write-tree HEAD ", branch,
        ") && git read-tree -m -i HEAD $tree && git reset --soft $(git commit-tree -p HEAD -p ",
        branch, " -m 'Merge ", branch, "' $tree)");
  }
  if (!has_staged_changes(objects.get(), head, read_index(git, own_folder)).value_or(true))
    return reset;
  return cat("git read-tree -m -i HEAD ", branch, " && git reset --soft ", branch);
}

}  // namespace sandboxd
