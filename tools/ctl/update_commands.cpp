// The commands that take changes back, or move them between workspaces.
#include <nlohmann/json.hpp>

#include "cli/policy_options.h"
#include "client/workspace_json.h"
#include "tools/attach/apply_report.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {

namespace {

struct UpdateOptions {
  bool json = false;
  std::optional<std::string> workspace;
  std::vector<std::string> paths;
  std::string from;
  std::string into;
};

// `refusal` is for a result with conflicts, which it lists.
Result<int> report_update(const UpdateOptions& options, const Updated& updated,
                          const std::string& done, const Error& refusal) {
  if (options.json) print_listing(true, public_json(updated), {});
  if (!updated.conflicts.empty())
    return fail(refusal.kind, cat(refusal.message, ": ", first_few(updated.conflicts)),
                refusal.remedy);
  if (options.json) return 0;
  print_note(done);
  if (!updated.merged.empty())
    print_note("these hold the changes of both: " + first_few(updated.merged));
  for (const std::string& warning : updated.warnings) print_note(warning);
  return 0;
}

Result<int> undo_apply(const Locations& locations, const UpdateOptions& options) {
  if (options.workspace == "")
    return invalid("the workspace's id is empty", "leave it out for this folder's last apply");
  UndoRequest request;
  if (options.workspace) {
    request.workspace_id =
        TRY(TRY(WorkspaceChoice::load(locations)).named_exactly(*options.workspace));
  } else {
    request.folder = TRY(current_folder());
    if (const auto project = TRY(find_project(locations, request.folder)))
      request.project = project->folder;
  }
  const Updated undone = TRY(ask<Updated>(locations, request));
  std::string dropping = "sandbox-ctl revert " + undone.workspace_id;
  for (const std::string& path :
       std::span(undone.paths).first(std::min<std::size_t>(undone.paths.size(), 5)))
    dropping += " " + quote_for_paste(":/" + path);
  return report_update(
      options, undone,
      undone.count == 0
          ? "the files were as before the apply already"
          : cat("took back ", first_few(undone.paths), "; the changes are in ", undone.workspace_id,
                " again; to drop them, use ",
                undone.count > 5 ? cat("sandbox-ctl revert ", undone.workspace_id, " PATH")
                                 : dropping),
      {ErrorKind::conflict, "nothing was undone, because these have changed since the apply",
       "undo any later apply first, or put those edits aside"});
}

Result<int> revert_paths(const Locations& locations, const UpdateOptions& options) {
  std::vector<std::string> words = options.paths;
  if (options.workspace) words.insert(words.begin(), *options.workspace);
  const WorkspaceChoice choice = TRY(WorkspaceChoice::load(locations));
  const WorkspaceChoice::WithPaths chosen = TRY(choice.with_paths(std::move(words)));
  const auto reverted =
      ask<Updated>(locations, RevertRequest{chosen.id, chosen.paths, choice.current_folder(),
                                            TRY(PolicyOptions().resolve(locations, "/"))});
  if (!reverted) return fail(chosen.explain(reverted.error()));
  return report_update(options, *reverted,
                       cat("reverted ", count_of(reverted->count, "change"),
                           reverted->paths.empty() ? "" : ": ", first_few(reverted->paths)),
                       {});
}

Result<int> merge_workspaces(const Locations& locations, const UpdateOptions& options) {
  const WorkspaceChoice choice = TRY(WorkspaceChoice::load(locations));
  const MergeRequest request{TRY(choice.named(options.from)), TRY(choice.named(options.into)),
                             TRY(PolicyOptions().resolve(locations, "/"))};
  const Updated merged = TRY(ask<Updated>(locations, request));
  return report_update(
      options, merged,
      merged.count == 0
          ? cat(request.from, " has nothing new since the two were last merged or forked")
          : cat("merged ", count_of(merged.count, "path"), " into ", request.into),
      {ErrorKind::conflict, "nothing was merged, because the changes overlap in",
       "edit either side until the two agree there, and merge again"});
}

}  // namespace

void add_update_commands(Commands& commands) {
  auto& options = commands.options<UpdateOptions>();
  CommandLine& undoing = commands.add("undo", "Take back the last apply, and then the one before",
                                      undo_apply, options);
  undoing.value("ID", "", options.workspace, "The workspace [whichever was applied here last]");
  CommandLine& reverting =
      commands.add("revert", "Drop a workspace's changes to some paths", revert_paths, options);
  reverting.value("ID", "", options.workspace, kUsualWorkspaceHelp);
  reverting.values("PATH", "", options.paths, "The paths or globs, as for diff");
  CommandLine& merging =
      commands.add("merge", "Bring one workspace's changes into another, all or none",
                   merge_workspaces, options);
  merging.required("FROM", options.from, "The workspace that has the changes");
  merging.required("INTO", options.into, "Another of the same source");
  for (CommandLine* command : {&undoing, &reverting, &merging})
    command->flag("--json", options.json, "Print JSON");
}

}  // namespace sandboxd
