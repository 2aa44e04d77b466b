#include "client/status_json.h"
#include "client/workspace_json.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {

namespace {

constexpr std::size_t kPageBudget = 24 * kKiB;

Result<ToolResult> get_history(DaemonLink& link, const Call& call) {
  const Json& arguments = call.arguments;
  HistoryRequest request{.workspace_id = link.named_workspace(call),
                         .type = arguments.value("type", "")};
  request.limit = arguments.value("limit", request.limit);
  if (const std::string since = arguments.value("since", ""); !since.empty())
    request.since = TRY(in_context(parse_time(since), "since"));
  if (const std::string cursor = arguments.value("cursor", ""); !cursor.empty()) {
    request.before_id = parse_number<std::uint64_t>(cursor).value_or(0);
    if (request.before_id == 0)
      return invalid("there is no such cursor", "pass the next_cursor of the last result");
  }
  History history = TRY(link.ask<History>(call, request));
  for (JournalEntry& event : history.entries)
    event.summary.resize(std::min<std::size_t>(event.summary.size(), kKiB));
  if (const std::size_t fit = how_many_fit(public_json(history)["recent_actions"], kPageBudget);
      fit < history.entries.size()) {
    history.entries.resize(fit);
    history.has_more = true;
  }
  ToolResult result{public_json(history)};
  if (!request.workspace_id.empty()) result.data["workspace_id"] = request.workspace_id;
  return result;
}

Result<ToolResult> get_status(DaemonLink& link, const Call& call, const Metrics* metrics) {
  Status status = TRY(link.ask<Status>(call, StatusRequest{}));
  std::ranges::sort(status.workspaces, std::greater(), &WorkspaceInfo::last_used);
  ToolResult result{public_json(status)};
  result.data.erase("runs");
  if (metrics != nullptr) result.data["metrics"].update(metrics->as_json());
  result.data["total_workspaces"] = status.workspaces.size();
  Json& listed = result.data["workspaces"];
  listed.erase(
      listed.begin() + static_cast<std::ptrdiff_t>(how_many_fit(listed, kPageBudget * 2 / 3)),
      listed.end());
  return result;
}

}  // namespace

void add_status_tools(Tools& tools, DaemonLink& link, const Metrics* metrics) {
  using enum ParameterType;
  tools.push_back({
      .name = "get_sandbox_status",
      .toolset = "core",
      .description = "Shows the workspaces, how limits are enforced, counts and times of what has "
                     "run, and the limits of your key if you have one.",
      .read_only = true,
      .handler = [&link, metrics](Call& call) { return get_status(link, call, metrics); },
  });
  tools.push_back({
      .name = "get_execution_history",
      .toolset = "core",
      .description = "Reads the audit journal, newest first: commands with their verdicts, file "
                     "operations, snapshots, applies, plans and security events.",
      .parameters = {{"limit", integer, "Entries on a page; 50 by default."},
                     {"type",
                      string,
                      "Only this type.",
                      false,
                      {kJournalEntryTypes.begin(), kJournalEntryTypes.end()}},
                     {"since", string,
                      "Only from this time on, such as 2h or 2026-01-31T12:00:00Z."},
                     {"cursor", string, "The last result's next_cursor, for earlier entries."},
                     {.name = "workspace_id",
                      .description = "Only this workspace, even a removed one; by default all.",
                      .aliases = {"session_id"}}},
      .read_only = true,
      .handler = [&link](Call& call) { return get_history(link, call); },
  });
}

}  // namespace sandboxd::mcp
