#include "worker/merge_command.h"

#include "base/path.h"
#include "worker/git_files.h"
#include "worker/history.h"

namespace sandboxd {

Result<std::string> merge_command(const Tip& tip, const std::string& own_folder,
                                  const std::string& branch) {
  const Tree real = TRY(Tree::open({tip.git_folder}));
  const std::string current = refs_of(real, own_folder)[""];
  if (current.empty()) return "! git rev-parse -q --verify HEAD && git reset " + branch;
  const CommitHistory history = TRY(CommitHistory::open(tip.git_folder));
  const auto index = read_index(real, own_folder);
  const auto committed = history.index_of(current);
  const std::string move =
      index && committed && index->stages_the_same_as(*committed)
          ? "git reset " + branch
          : cat("git read-tree -m -i HEAD ", branch, " && git reset --soft ", branch);
  if (history.contains(tip.commit, current))
    return cat("git merge-base --is-ancestor HEAD ", branch, " && ", move);

  // After an amend or a rebase, a merge would bring the old commits back.
  const Tree ours = TRY(Tree::open(tip.layers));
  const std::string head = join_path(own_folder, "HEAD");
  if (ours.text_of(head) == real.text_of(head)) {
    const std::string own_log =
        TRY(Tree::open({tip.layers.front()})).text_of(join_path(own_folder, "logs/HEAD"));
    if (std::ranges::count(parse_reflog(own_log), current, &HeadMove::old_id) > 0)
      return cat("test $(git rev-parse HEAD) = ", current, " && ", move);
    if (!tip.start.empty() && !history.contains(tip.commit, tip.start)) {
      return fail(ErrorKind::conflict,
                  cat(branch, " rewrites commits that your branch has built on since"),
                  cat("to move yours over, use git stash -u, and then git rebase --onto ", branch,
                      ' ', tip.start));
    }
  }
  // The first is there to print any conflict.
  const std::string merge = "git merge-tree --name-only HEAD " + branch;
  return cat(
      merge, " && tree=$(", merge,
      ") && git read-tree -m -i HEAD $tree && git reset --soft $(git commit-tree -p HEAD -p ",
      branch, " -m 'Merge ", branch, "' $tree)");
}

}  // namespace sandboxd
