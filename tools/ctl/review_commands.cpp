#include <nlohmann/json.hpp>

#include "cli/policy_options.h"
#include "client/workspace_json.h"
#include "tools/attach/apply_report.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/hunk_picker.h"
#include "tools/ctl/patch_view.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {

namespace {

struct ReviewOptions {
  bool json = false;
  bool stat = false;
  bool no_pager = false;
  bool patch = false;
  std::optional<std::string> digest;
  std::optional<std::string> first;
  std::vector<std::string> paths;
  ApplyRequest request;
};

struct Target {
  WorkspaceChoice::WithPaths chosen;
  ChangesRequest request;
};

Result<Target> target_of(const Locations& locations, const ReviewOptions& options) {
  std::vector<std::string> words = options.paths;
  if (options.first) words.insert(words.begin(), *options.first);
  const WorkspaceChoice choice = TRY(WorkspaceChoice::load(locations));
  const WorkspaceChoice::WithPaths chosen = TRY(choice.with_paths(std::move(words)));
  return Target{chosen,
                {.workspace_id = chosen.id,
                 .paths = chosen.paths,
                 .policy = TRY(PolicyOptions().resolve(locations, "/")),
                 .folder = choice.current_folder()}};
}

// Gives the patch too, if it was asked for.
Result<std::pair<Changes, Fd>> fetch_changes(const Locations& locations, const Target& target) {
  const Fd daemon = TRY(connect_to_daemon(locations));
  TRY(send_request(daemon, target.request));
  Received<Reply> reply = TRY(receive_reply(daemon));
  auto changes = expect<Changes>(std::move(reply.message));
  if (!changes) return fail(target.chosen.explain(changes.error()));
  return std::pair{std::move(*changes),
                   target.request.patch ? std::move(reply.descriptors.at(0)) : Fd()};
}

Result<int> diff(const Locations& locations, const ReviewOptions& options) {
  Target target = TRY(target_of(locations, options));
  target.request.patch = !options.stat && !options.json;
  target.request.for_person = !options.json && isatty(STDOUT_FILENO) == 1;
  auto [changes, patch] = TRY(fetch_changes(locations, target));
  if (options.json) {
    print_listing(true, public_json(changes), {});
    return 0;
  }
  if (const Pager pager(!options.no_pager && changes.count > 0); patch) {
    TRY(print_patch(patch, pager));
    changes.count = changes.listed.size();
  } else {
    pager.write(format_stat(changes, target.request.for_person));
  }
  for (const std::string& warning : changes.warnings) print_note(warning);
  if (const std::string summary = summary_of_unlisted(changes); !summary.empty())
    print_note(summary);
  if (changes.count + changes.commits > 0 && isatty(STDERR_FILENO) == 1)
    print_note("to apply exactly this, give apply --digest " + changes.digest);
  if (changes.count + changes.commits == 0 && target.request.patch && isatty(STDERR_FILENO) == 1)
    print_note("there are no changes to show");
  return 0;
}

// Returns false if there is nothing to apply.
Result<bool> choose_hunks(const Locations& locations, Target target, ApplyRequest& request) {
  target.request.patch = true;
  const auto [changes, patch] = TRY(fetch_changes(locations, target));
  if (!request.digest.empty() && request.digest != changes.digest)
    return fail(ErrorKind::conflict, "the changes are no longer those that were reviewed",
                "review them again");
  request.digest = changes.digest;
  return pick_hunks(changes, patch, request);
}

Result<int> apply(const Locations& locations, const ReviewOptions& options) {
  if (options.digest == "")
    return invalid("the digest is empty", "sandbox-ctl diff --json gives it");
  if (options.patch && options.json) return invalid("--patch and --json exclude each other");
  const Target target = TRY(target_of(locations, options));
  ApplyRequest request = options.request;
  request.workspace_id = target.request.workspace_id;
  request.paths = target.request.paths;
  request.folder = target.request.folder;
  request.policy = target.request.policy;
  request.digest = options.digest.value_or("");
  if (options.patch && !TRY(choose_hunks(locations, target, request))) {
    print_note("nothing was applied");
    return 0;
  }
  const auto applied = ask<Applied>(locations, request);
  if (!applied) return fail(target.chosen.explain(applied.error()));
  if (options.json) print_listing(true, public_json(*applied), {});
  TRY(report_applied(request, *applied, options.json));
  return 0;
}

}  // namespace

void add_review_commands(Commands& commands) {
  auto& options = commands.options<ReviewOptions>();
  CommandLine& showing = commands.add(
      "diff", "Print a workspace's changes as a patch that git apply takes", diff, options);
  CommandLine& applying =
      commands.add("apply", "Write a workspace's changes to its source", apply, options);
  for (CommandLine* command : {&showing, &applying}) {
    command->value("ID", "", options.first, kUsualWorkspaceHelp);
    command->values(
        "PATH", "", options.paths,
        "Only these paths or globs, or with :! not these; ignored files come only when named");
    command->flag("--json", options.json, "Print JSON");
  }
  showing.flag("--stat", options.stat, "List the changed paths instead");
  showing.flag("--no-pager", options.no_pager, "Print straight to the terminal");
  applying.flag("--dry-run", options.request.dry_run, "Say what would happen, and write nothing");
  applying.flag("-p,--patch", options.patch, "Ask about each hunk");
  applying.flag("--force", options.request.force,
                "Overwrite paths that have changed in the source too");
  applying.flag("--include-protected", options.request.include_protected,
                "Also write files that the host may run, such as git hooks");
  applying.value("--digest", "HASH", options.digest,
                 "Write nothing unless the changes are still those with this digest");
}

}  // namespace sandboxd
