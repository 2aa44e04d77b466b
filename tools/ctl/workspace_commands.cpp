#include <nlohmann/json.hpp>

#include "base/path.h"
#include "cli/policy_options.h"
#include "cli/program.h"
#include "client/client.h"
#include "client/workspace_json.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct WorkspaceOptions {
  bool json = false;
  bool live = false;
  bool list = false;
  bool remove = false;
  std::optional<std::string> source;
  std::optional<std::string> name;
  std::string workspace;
  std::string restored;
  std::vector<std::string> more_workspaces;
};

Result<int> create(const Locations& locations, const WorkspaceOptions& options) {
  const std::string here = TRY(current_folder());
  CreateWorkspaceRequest request{.workspace_id = options.name.value_or(""),
                                 .fork_of = options.workspace,
                                 .live = options.live,
                                 .policy = TRY(PolicyOptions().resolve(locations, here))};
  if (options.name == "") return invalid("the name is empty");
  if (request.fork_of.empty()) request.source = absolute_path(options.source.value_or("."), here);
  const Fd daemon = TRY(connect_to_daemon(locations));
  TRY(send_request(daemon, request));
  const WorkspaceInfo workspace =
      TRY(await_reply<WorkspaceInfo>(daemon, [](const std::string& text) { print_note(text); }));
  for (const std::string& warning : workspace.warnings) print_note(warning);
  print(workspace.id + "\n");
  return 0;
}

Result<int> fork_workspace(const Locations& locations, const WorkspaceOptions& options) {
  if (options.workspace.empty())
    return invalid("the workspace's id is empty", "sandbox-ctl list shows them");
  return create(locations, options);
}

const char* kind_of(const WorkspaceInfo& workspace) {
  if (workspace.damaged) return "damaged";
  return workspace.live ? "live" : "clone";
}

Result<int> list_workspaces(const Locations& locations, const WorkspaceOptions& options) {
  std::vector<WorkspaceInfo> workspaces = TRY(ask<Status>(locations, StatusRequest{})).workspaces;
  std::ranges::sort(workspaces, {}, &WorkspaceInfo::last_used);
  Json json{{"workspaces", Json::array()}};
  std::vector<std::vector<std::string>> rows{
      {"ID", "OWNER", "KIND", "STATE", "SIZE", "LAST USED", "EXPIRES", "SOURCE"}};
  for (const WorkspaceInfo& workspace : workspaces) {
    json["workspaces"].push_back(public_json(workspace));
    rows.push_back({workspace.id, workspace.owner, kind_of(workspace),
                    workspace.running ? "running" : "stopped", format_size(workspace.bytes),
                    format_time(workspace.last_used),
                    workspace.expires ? format_time(*workspace.expires) : "never",
                    workspace.source});
    for (const std::string& warning : workspace.warnings) print_note(warning);
  }
  print_listing(options.json, json, rows);
  return 0;
}

Result<int> remove_workspaces(const Locations& locations, const WorkspaceOptions& options) {
  std::vector<std::string> ids = options.more_workspaces;
  ids.insert(ids.begin(), options.workspace);
  int status = 0;
  for (const std::string& id : ids) {
    const auto removed = ask<Removed>(locations, RemoveWorkspaceRequest{id});
    if (removed) continue;
    print_note(removed.error().describe());
    status = kOwnFailure;
  }
  return status;
}

Result<int> collect(const Locations& locations, const WorkspaceOptions& options) {
  const Removed removed = TRY(ask<Removed>(locations, CollectRequest{}));
  print_listing(options.json, {{"removed", removed.workspace_ids}, {"freed_bytes", removed.bytes}},
                {{cat("removed ", count_of(removed.workspace_ids.size(), "expired workspace"),
                      ", and freed ", format_size(removed.bytes))}});
  return 0;
}

Result<int> snapshot(const Locations& locations, const WorkspaceOptions& options) {
  if (options.list && (options.remove || options.name))
    return invalid("--list takes neither a name nor --delete");
  SnapshotRequest request{options.workspace,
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

Result<int> restore(const Locations& locations, const WorkspaceOptions& options) {
  const SnapshotRequest request{options.workspace, SnapshotAction::restore, options.restored};
  for (const std::string& command : TRY(ask<Snapshots>(locations, request)).stopped)
    print_note("stopped " + command);
  return 0;
}

}  // namespace

void add_workspace_commands(Commands& commands) {
  auto& options = commands.options<WorkspaceOptions>();
  const auto add = [&](const char* name, const char* summary, auto* action) -> CommandLine& {
    return commands.add(name, summary, action, options);
  };

  CommandLine& creating = add("create", "Clone a folder, and print the workspace's id", create);
  creating.value("SOURCE", "", options.source, "The folder [.]");
  creating.value("--name", "ID", options.name, "The new workspace's id");
  creating.flag("--live", options.live, "Follow the folder's later edits, and copy nothing");

  CommandLine& forking =
      add("fork", "Copy a workspace, and print the new one's id", fork_workspace);
  forking.required("ID", options.workspace, "The workspace");
  forking.value("--name", "ID", options.name, "The new workspace's id");

  add("list", "List the workspaces", list_workspaces).flag("--json", options.json, "Print JSON");

  CommandLine& removing =
      add("rm", "Remove workspaces, with their changes and snapshots", remove_workspaces);
  removing.required("ID", options.workspace, "A workspace");
  removing.values("ID", "", options.more_workspaces, "More of them");

  add("gc", "Remove expired workspaces, and frozen copies that none uses", collect)
      .flag("--json", options.json, "Print JSON");

  CommandLine& saving =
      add("snapshot", "Save a workspace's files, and print the snapshot's name", snapshot);
  saving.required("ID", options.workspace, "The workspace");
  saving.value("NAME", "", options.name, "The snapshot's name [the next number]");
  saving.flag("--list", options.list, "List the snapshots instead");
  saving.flag("--delete", options.remove, "Delete the snapshot instead");
  saving.flag("--json", options.json, "Print JSON");

  CommandLine& restoring =
      add("restore", "Stop a workspace's processes, and go back to a snapshot", restore);
  restoring.required("ID", options.workspace, "The workspace");
  restoring.required("NAME", options.restored, "The snapshot");
}

}  // namespace sandboxd
