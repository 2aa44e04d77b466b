#include "tools/attach/apply_report.h"

#include <algorithm>

#include "cli/program.h"
#include "client/workspace_json.h"

namespace sandboxd {

std::string first_few(const std::vector<std::string>& paths) {
  constexpr std::size_t kMost = 30;
  const std::string text = join(std::span(paths).first(std::min(paths.size(), kMost)), ", ");
  return paths.size() > kMost ? cat(text, " and ", paths.size() - kMost, " more") : text;
}

namespace {

void print_count(const Applied& applied, bool is_dry_run) {
  if (!is_dry_run) {
    print_note(applied.count == 0 ? "there were no files to apply"
                                  : "applied " + count_of(applied.count, "change"));
    return;
  }
  for (const std::string& path : applied.paths) print(printable(path) + "\n");
  print_note(cat("would apply ", count_of(applied.count, "change"),
                 applied.commits > 0
                     ? cat(", and put ", count_of(applied.commits, "commit"), " on a new branch")
                     : ""));
}

}  // namespace

Result<> report_applied(const ApplyRequest& request, const Applied& applied, bool quiet) {
  if (!applied.conflicts.empty() && !request.force) {
    ApplyRequest forced = request;
    forced.force = true;
    return fail(
        ErrorKind::conflict,
        cat("nothing ", request.dry_run ? "would be" : "was",
            " applied, because these have changed in the source too: ",
            first_few(applied.conflicts)),
        cat("name the other paths, drop the workspace's with sandbox-ctl revert ",
            request.workspace_id, " PATH, or overwrite these with ", apply_command(forced)));
  }
  if (quiet) return {};
  print_count(applied, request.dry_run);
  if (!applied.merged.empty()) print_note("merged with your edits: " + first_few(applied.merged));
  if (!applied.conflicts.empty())
    print_note(cat(request.dry_run ? "would overwrite" : "overwrote",
                   request.declined.empty() ? " your edits of " : " the parts that you chose of ",
                   first_few(applied.conflicts), "; sandbox-ctl undo brings them back"));
  if (!request.dry_run && std::ranges::any_of(applied.conflicts, [&](const std::string& path) {
        return request.declined.contains(path);
      }))
    print_note(cat("those still overlap what you declined; to drop that, use sandbox-ctl revert ",
                   request.workspace_id, " PATH"));
  for (const std::string& branch : applied.branches)
    print_note("the new commits are on the branch " + branch);
  if (!applied.merge_command.empty())
    print_note("to bring them into your current branch, run: " + applied.merge_command);
  if (!applied.skipped.empty()) {
    print_note(cat("held back, since programs on the host may run them: ",
                   first_few(applied.skipped), "; review them, then use ",
                   apply_command({.workspace_id = request.workspace_id,
                                  .paths = request.paths,
                                  .include_protected = true,
                                  .declined = request.declined})));
  }
  if (applied.ignored_files > 0)
    print_note(cat("left out ", count_of(applied.ignored_files, "ignored file"),
                   "; to apply one, name it: sandbox-ctl apply ", request.workspace_id, " PATH"));
  for (const std::string& warning : applied.warnings) print_note(warning);
  return {};
}

}  // namespace sandboxd
