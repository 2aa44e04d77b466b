#include <nlohmann/json.hpp>
#include <ranges>

#include "cli/program.h"
#include "client/client.h"
#include "client/workspace_json.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {
namespace {

struct HistoryOptions {
  bool json = false;
  std::optional<std::string> workspace;
  std::optional<std::string> type;
  std::optional<std::string> since;
  std::optional<std::string> limit;
  std::optional<std::string> cursor;
};

Result<int> history(const Locations& locations, const HistoryOptions& options) {
  HistoryRequest request{.workspace_id = options.workspace.value_or(""),
                         .type = options.type.value_or("")};
  if (options.workspace)
    request.workspace_id =
        TRY(TRY(WorkspaceChoice::load(locations)).named_exactly(*options.workspace));
  if (options.since) request.since = TRY(in_context(parse_time(*options.since), "--since"));
  request.before_id = TRY(number_of("--cursor", options.cursor, 0));
  request.limit = TRY(number_of("--limit", options.limit, request.limit));
  const History found = TRY(ask<History>(locations, request));

  std::vector<std::vector<std::string>> rows;
  for (const JournalEntry& event : std::views::reverse(found.entries)) {
    const Json details = parse_json(event.details).value_or(Json::object());
    std::string outcome = event.success ? "ok" : "failed";
    if (!event.success && details.contains("verdict"))
      outcome = cat(details.value("verdict", ""), ' ', details.value("return_code", 0));
    rows.push_back({format_time(event.time), event.workspace_id, event.type, outcome,
                    event.summary.substr(0, 200)});
  }
  print_listing(options.json, public_json(found), rows);
  if (options.json) return 0;
  std::vector<std::string> counts;
  counts.reserve(found.count_by_type.size());
  for (const auto& [type, count] : found.count_by_type) counts.push_back(cat(count, ' ', type));
  print_note(counts.empty() ? "there are no such entries"
                            : cat("in all: ", join(counts, ", "), "; ", found.failed, " failed"));
  if (found.has_more && !found.entries.empty())
    print_note(cat("for earlier entries, add --cursor ", found.entries.back().id));
  return 0;
}

}  // namespace

void add_history_command(Commands& commands) {
  auto& options = commands.options<HistoryOptions>();
  CommandLine& command = commands.add("history", "Show the audit journal", history, options);
  command.value("ID", "", options.workspace, "Only this workspace's entries");
  static const std::string types = "One of " + join(kJournalEntryTypes, ", ");
  command.value("--type", "TYPE", options.type, types);
  command.value("--since", "TIME", options.since, "Such as 2h, or 2026-01-31T12:00:00Z");
  command.value("--limit", "N", options.limit, "Entries on a page, at most 1000 [50]");
  command.value("--cursor", "ID", options.cursor, "Entries before this one");
  command.flag("--json", options.json, "Print JSON");
}

}  // namespace sandboxd
