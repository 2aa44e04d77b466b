#include "tools/attach/apply_report.h"

#include <algorithm>

#include "cli/program.h"
#include "client/workspace_json.h"

namespace sandboxd {
namespace {

std::string first_few(const std::vector<std::string>& paths) {
  constexpr std::size_t kMost = 30;
  const std::string text = join(std::span(paths).first(std::min(paths.size(), kMost)), ", ");
  return paths.size() > kMost ? cat(text, " and ", paths.size() - kMost, " more") : text;
}

}  // namespace

Result<> report_applied(const ApplyRequest& request, const Applied& applied, bool quiet) {
  if (!applied.conflicts.empty() && !request.force) {
    ApplyRequest forced = request;
    forced.force = true;
    return fail(ErrorKind::conflict,
                "nothing was applied, because these have changed in the source too: " +
                    first_few(applied.conflicts),
                "name the other paths, or overwrite these with " + apply_command(forced));
  }
  if (quiet) return {};
  print_note(applied.count == 0 ? "there were no files to apply"
                                : "applied " + count_of(applied.count, "change"));
  for (const std::string& branch : applied.branches)
    print_note("the new commits are on the branch " + branch);
  if (!applied.merge_command.empty())
    print_note("to bring them into your current branch, run: " + applied.merge_command);
  if (!applied.skipped.empty()) {
    print_note(cat("held back, since programs on the host may run them: ",
                   first_few(applied.skipped), "; review them, then use ",
                   apply_command({.workspace_id = request.workspace_id,
                                  .paths = request.paths,
                                  .include_protected = true})));
  }
  if (applied.ignored_files > 0)
    print_note(cat("left out ", count_of(applied.ignored_files, "ignored file"),
                   "; to apply one, name it: sandbox-ctl apply ", request.workspace_id, " PATH"));
  for (const std::string& warning : applied.warnings) print_note(warning);
  return {};
}

}  // namespace sandboxd
