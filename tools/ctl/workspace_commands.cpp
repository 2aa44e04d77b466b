#include <nlohmann/json.hpp>

#include "base/path.h"
#include "cli/policy_options.h"
#include "cli/program.h"
#include "client/client.h"
#include "client/workspace_json.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {
namespace {

struct WorkspaceArguments {
  bool json = false;
  bool live = false;
  bool list = false;
  bool remove = false;
  std::optional<std::string> source;
  std::optional<std::string> name;
  bool applied = false;
  std::optional<std::string> workspace;
  std::string removed;
  std::string first;
  std::vector<std::string> more_workspaces;
};

Result<std::string> chosen_id(const Locations& locations, const std::optional<std::string>& id) {
  return TRY(WorkspaceChoice::load(locations)).named_or_usual(id);
}

// It makes a fork if `original` is not empty.
Result<int> create_from(const Locations& locations, const WorkspaceArguments& options,
                        const std::string& original) {
  const std::string here = TRY(current_folder());
  CreateWorkspaceRequest request{.workspace_id = options.name.value_or(""),
                                 .fork_of = original,
                                 .live = options.live,
                                 .policy = TRY(PolicyOptions().resolve(locations, here))};
  if (options.name == "") return invalid("the name is empty");
  if (request.fork_of.empty()) request.source = absolute_path(options.source.value_or("."), here);
  const WorkspaceInfo workspace = TRY(ask<WorkspaceInfo>(locations, request));
  for (const std::string& warning : workspace.warnings) print_note(warning);
  print(workspace.id + "\n");
  return 0;
}

Result<int> create(const Locations& locations, const WorkspaceArguments& options) {
  return create_from(locations, options, "");
}

Result<int> fork_workspace(const Locations& locations, const WorkspaceArguments& options) {
  if (options.workspace == "")
    return invalid("the workspace's id is empty", "sandbox-ctl list shows them");
  return create_from(locations, options, TRY(chosen_id(locations, options.workspace)));
}

Result<int> remove_workspaces(const Locations& locations, const WorkspaceArguments& options) {
  std::vector<std::string> ids = options.more_workspaces;
  ids.insert(ids.begin(), options.removed);
  const WorkspaceChoice choice = TRY(WorkspaceChoice::load(locations));
  int status = 0;
  for (const std::string& id : ids) {
    const auto whole = choice.named_exactly(id);
    const auto removed =
        whole ? ask<Removed>(locations, RemoveWorkspaceRequest{*whole}) : fail(whole.error());
    if (removed) continue;
    print_note(removed.error().describe());
    status = kOwnFailure;
  }
  return status;
}

Result<int> collect(const Locations& locations, const WorkspaceArguments& options) {
  Removed removed =
      options.applied ? TRY(ask<Removed>(locations, CollectRequest{true})) : Removed{};
  const std::string applied =
      options.applied ? count_of(removed.workspace_ids.size(), "applied workspace") + " and " : "";
  const Removed expired = TRY(ask<Removed>(locations, CollectRequest{}));
  std::ranges::copy(expired.workspace_ids, std::back_inserter(removed.workspace_ids));
  removed.bytes += expired.bytes;
  print_listing(
      options.json, {{"removed", removed.workspace_ids}, {"freed_bytes", removed.bytes}},
      {{cat("removed ", applied, count_of(expired.workspace_ids.size(), "expired workspace"),
            ", and freed ", format_size(removed.bytes))}});
  return 0;
}

Result<int> snapshot(const Locations& locations, const WorkspaceArguments& options) {
  if (options.list && (options.remove || options.name))
    return invalid("--list takes neither a name nor --delete");
  SnapshotRequest request{TRY(chosen_id(locations, options.workspace)),
                          options.remove ? SnapshotAction::remove : SnapshotAction::create,
                          options.name.value_or("")};
  if (options.list) request.action = SnapshotAction::list;
  const Snapshots snapshots = TRY(ask<Snapshots>(locations, request));
  std::vector<std::vector<std::string>> rows;
  if (request.action == SnapshotAction::create) rows.push_back({snapshots.name});
  for (const SnapshotInfo& one : options.list ? snapshots.all : std::vector<SnapshotInfo>{})
    rows.push_back({one.name, format_time(one.created)});
  print_listing(options.json, public_json(snapshots), rows);
  return 0;
}

Result<int> restore(const Locations& locations, const WorkspaceArguments& options) {
  const SnapshotRequest request{
      TRY(chosen_id(locations, options.name ? std::optional(options.first) : std::nullopt)),
      SnapshotAction::restore, options.name.value_or(options.first)};
  for (const std::string& command : TRY(ask<Snapshots>(locations, request)).stopped)
    print_note("stopped " + command);
  return 0;
}

}  // namespace

void add_workspace_commands(Commands& commands) {
  auto& options = commands.options<WorkspaceArguments>();
  const auto add = [&](const char* name, const char* summary, auto* action) -> CommandLine& {
    return commands.add(name, summary, action, options);
  };

  CommandLine& creating = add("create", "Clone a folder, and print the workspace's id", create);
  creating.value("SOURCE", "", options.source, "The folder [.]");
  creating.value("--name", "ID", options.name, "The new workspace's id");
  creating.flag("--live", options.live, "Follow the folder's later edits, and copy nothing");

  CommandLine& forking =
      add("fork", "Copy a workspace, and print the new one's id", fork_workspace);
  forking.value("ID", "", options.workspace, kUsualWorkspaceHelp);
  forking.value("--name", "ID", options.name, "The new workspace's id");

  CommandLine& removing =
      add("rm", "Remove workspaces, with their changes and snapshots", remove_workspaces);
  removing.required("ID", options.removed, "A workspace");
  removing.values("ID", "", options.more_workspaces, "More of them");

  CommandLine& collecting =
      add("gc", "Remove expired workspaces, and frozen copies that none uses", collect);
  collecting.flag("--applied", options.applied,
                  "Also remove those whose changes have all been applied");
  collecting.flag("--json", options.json, "Print JSON");

  CommandLine& saving =
      add("snapshot", "Save a workspace's files, and print the snapshot's name", snapshot);
  saving.value("ID", "", options.workspace, kUsualWorkspaceHelp);
  saving.value("NAME", "", options.name, "The snapshot's name [the next number]");
  saving.flag("--list", options.list, "List the snapshots instead");
  saving.flag("--delete", options.remove, "Delete the snapshot instead");
  saving.flag("--json", options.json, "Print JSON");

  CommandLine& restoring =
      add("restore", "Stop a workspace's processes, and go back to a snapshot", restore);
  restoring.required("ID", options.first,
                     "The workspace; given alone, it is a snapshot of this folder's");
  restoring.value("NAME", "", options.name, "The snapshot");
}

}  // namespace sandboxd
