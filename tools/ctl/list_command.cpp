#include <nlohmann/json.hpp>

#include "client/workspace_json.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {

namespace {

struct ListOptions {
  bool json = false;
  bool here = false;
};

// In its largest unit, such as "3m" or "2d".
std::string rough_duration(std::int64_t milliseconds) {
  const std::int64_t seconds = std::max<std::int64_t>(milliseconds / 1000, 0);
  for (const auto& [size, unit] : {std::pair{86'400, 'd'}, {3600, 'h'}, {60, 'm'}}) {
    if (seconds >= size) return cat(seconds / size, unit);
  }
  return cat(seconds, 's');
}

const char* kind_of(const WorkspaceInfo& workspace) {
  if (workspace.damaged) return "damaged";
  if (workspace.is_for_project) return "project";
  return workspace.live ? "live" : "clone";
}

bool is_applied(const WorkspaceInfo& workspace, const Result<Changes>& changes) {
  return workspace.last_applied != 0 && changes && changes->count + changes->commits == 0;
}

std::string describe_changes(const WorkspaceInfo& workspace, const Result<Changes>& changes) {
  if (!changes) return "?";
  if (is_applied(workspace, changes)) return "applied";
  return cat(changes->count,
             changes->commits > 0 ? ", " + count_of(changes->commits, "commit") : "");
}

std::vector<std::string> row_of(const WorkspaceInfo& workspace, const Result<Changes>& changes) {
  constexpr std::size_t kLongestShown = 48;
  const std::int64_t now = unix_milliseconds();
  const std::string command =
      workspace.last_command.substr(0, std::min(workspace.last_command.find('\n'), kLongestShown));
  return {workspace.id,
          workspace.owner,
          kind_of(workspace),
          workspace.running ? "running" : "stopped",
          describe_changes(workspace, changes),
          format_size(workspace.bytes),
          rough_duration(now - workspace.created),
          rough_duration(now - workspace.last_used) + " ago",
          workspace.expires ? "in " + rough_duration(*workspace.expires - now) : "never",
          workspace.source,
          command + (command.size() < workspace.last_command.size() ? "..." : "")};
}

Result<int> list_workspaces(const Locations& locations, const ListOptions& options) {
  const WorkspaceChoice choice = TRY(WorkspaceChoice::load(locations));
  std::vector<WorkspaceInfo> workspaces = choice.all();
  std::erase_if(workspaces, [&](const WorkspaceInfo& workspace) {
    return options.here && !choice.is_here(workspace);
  });
  std::ranges::sort(workspaces, {}, &WorkspaceInfo::last_used);

  const Fd daemon = TRY(connect_to_daemon(locations));
  Json json{{"workspaces", Json::array()}};
  std::vector<std::vector<std::string>> rows{{"ID", "OWNER", "KIND", "STATE", "CHANGES", "SIZE",
                                              "AGE", "LAST USED", "EXPIRES", "SOURCE",
                                              "LAST COMMAND"}};
  for (const WorkspaceInfo& workspace : workspaces) {
    const auto changes =
        call<Changes>(daemon, ChangesRequest{.workspace_id = workspace.id, .only_counts = true});
    Json entry = public_json(workspace);
    entry.update({{"total_changes", changes ? Json(changes->count) : Json()},
                  {"applied", is_applied(workspace, changes)}});
    json["workspaces"].push_back(std::move(entry));
    rows.push_back(row_of(workspace, changes));
    for (const std::string& warning : workspace.warnings) print_note(warning);
  }
  print_listing(options.json, json, rows);
  return 0;
}

}  // namespace

void add_list_command(Commands& commands) {
  auto& options = commands.options<ListOptions>();
  CommandLine& command = commands.add("list", "List the workspaces", list_workspaces, options);
  command.flag("--here", options.here, "Only those of this folder, or of one above it");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace sandboxd
