#include "workspace/worker/diff/merge_command.h"

#include <ranges>

#include "base/path.h"
#include "workspace/worker/diff/git_files.h"
#include "workspace/worker/diff/history.h"

namespace sandboxd {

namespace {

// Returns the user's newest commit that the workspace's branch once had and then dropped, as in an
// amend or a rebase. Returns "" if there is none.
Result<std::string> rewritten_commit(const Tip& tip, const std::string& own_folder,
                                     const std::string& current, const CommitHistory& history) {
  const Tree real = TRY(Tree::open({tip.git_folder}));
  const Tree ours = TRY(Tree::open(tip.layers));
  const std::string head = join_path(own_folder, "HEAD");
  if (ours.text_of(head) != real.text_of(head)) return "";
  const std::string log = join_path(own_folder, "logs/HEAD");
  const std::vector<HeadMove> users_moves = parse_reflog(real.text_of(log));
  const std::vector<HeadMove> moves = parse_reflog(ours.text_of(log));
  // The workspace's log starts as a copy of the user's.
  for (const HeadMove& move : std::views::reverse(moves)) {
    if (!move.entered.empty() || std::ranges::count(users_moves, move) > 0) break;
    if (history.contains(current, move.old_id) && !history.contains(tip.commit, move.old_id))
      return move.old_id;
  }
  return "";
}

}  // namespace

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

  // A merge would bring back a commit that the workspace has rewritten.
  const std::string rewritten = TRY(rewritten_commit(tip, own_folder, current, history));
  if (rewritten == current) return cat("test $(git rev-parse HEAD) = ", current, " && ", move);
  if (!rewritten.empty()) {
    return fail(ErrorKind::conflict,
                branch + " rewrites commits that your branch has built on since",
                cat("to move yours over, use git stash -u, and then git rebase --onto ", branch,
                    ' ', rewritten));
  }
  // merge-tree runs twice: the first run only prints any conflicts.
  const std::string merge = "git merge-tree --name-only HEAD " + branch;
  return cat(
      merge, " && tree=$(", merge,
      ") && git read-tree -m -i HEAD $tree && git reset --soft $(git commit-tree -p HEAD -p ",
      branch, " -m 'Merge ", branch, "' $tree)");
}

}  // namespace sandboxd
