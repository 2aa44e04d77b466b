#include "client/workspace_json.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

Result<ToolResult> create(DaemonLink& link, const Call& call) {
  const Json& arguments = call.arguments;
  const CreateWorkspaceRequest request{.workspace_id = arguments.value("workspace_id", ""),
                                       .source = path_from_text(arguments.value("source_path", "")),
                                       .fork_of = link.named_workspace(call, "from_workspace"),
                                       .live = arguments.value("live", false)};
  return ToolResult{public_json(TRY(link.ask<WorkspaceInfo>(call, request)))};
}

Result<ToolResult> clean_up(DaemonLink& link, const Call& call) {
  const std::string id = TRY(link.workspace_of(call));
  const Removed removed = TRY(link.ask<Removed>(call, RemoveWorkspaceRequest{id}));
  link.forget_default();
  return ToolResult{{{"workspace_id", id}, {"freed_bytes", removed.bytes}}};
}

Result<ToolResult> manage_snapshot(DaemonLink& link, const Call& call,
                                   const std::vector<std::string>& actions) {
  const auto action =
      std::ranges::find(actions, call.arguments["action"].get<std::string>()) - actions.begin();
  const SnapshotRequest request{TRY(link.workspace_of(call)), static_cast<SnapshotAction>(action),
                                call.arguments.value("name", "")};
  ToolResult result{public_json(TRY(link.ask<Snapshots>(call, request)))};
  result.data["workspace_id"] = request.workspace_id;
  return result;
}

}  // namespace

void add_workspace_tools(Tools& tools, DaemonLink& link) {
  using enum ParameterType;
  tools.push_back({
      .name = "create_sandbox_workspace",
      .toolset = "workspace",
      .description = "Makes a workspace: a frozen clone of a folder, a live view of one, or a fork "
                     "of another workspace. Pass its workspace_id to the other tools. Most work "
                     "needs none, since there is a default one over the project.",
      .parameters =
          {{"source_path", string, "A folder under the server's roots; by default the first root."},
           {.name = "workspace_id",
            .description =
                "A name for it, of letters, digits, '-', '_' and '.'; by default a random one.",
            .aliases = {"session_id"}},
           {"from_workspace", string, "Fork this workspace, with its changes so far."},
           {"live", boolean, "Follow the user's later edits of the folder, and copy nothing."}},
      .aliases = {"create_workspace"},
      .handler = [&link](Call& call) { return create(link, call); },
  });
  tools.push_back({
      .name = "cleanup_workspace",
      .toolset = "workspace",
      .description = "Ends a workspace's processes, and deletes it with its snapshots and all "
                     "changes that were not applied. The source is untouched. The default "
                     "workspace starts afresh at the next call.",
      .parameters = {workspace_parameter()},
      .aliases = {"destroy_workspace"},
      .destructive = true,
      .handler = [&link](Call& call) { return clean_up(link, call); },
  });
  // In the order of SnapshotAction.
  const std::vector<std::string> actions{"create", "restore", "list", "delete"};
  tools.push_back({
      .name = "manage_snapshot",
      .toolset = "workspace",
      .description = "Saves the workspace's changes to the project, or goes back to a saved state. "
                     "A restore ends the workspace's processes, and empties /tmp and home.",
      .parameters = {{"action", string, "What to do.", true, actions},
                     {"name", string, "The snapshot; for 'create', by default the next number."},
                     workspace_parameter()},
      .handler = [&link, actions](Call& call) { return manage_snapshot(link, call, actions); },
  });
}

}  // namespace sandboxd::mcp
