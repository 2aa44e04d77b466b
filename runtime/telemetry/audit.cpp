
#include "telemetry/audit.h"

#include <nlohmann/json.hpp>

#include "base/json.h"

namespace sandboxd {
namespace {

std::string first_few(const std::vector<std::string>& paths) {
  constexpr std::size_t kMost = 20;
  return join(std::span(paths).first(std::min(paths.size(), kMost)), ", ") +
         (paths.size() > kMost ? ", ..." : "");
}

}  // namespace

std::vector<JournalEntry> command_entries(const std::string& command, const Report& report) {
  const Json details{{"verdict", name_of(report.verdict)},
                     {"return_code", report.exit_status()},
                     {"cpu_ms", report.cpu_ms},
                     {"peak_memory_bytes", report.peak_memory_bytes}};
  std::vector<JournalEntry> entries{{.type = "command",
                                     .summary = command,
                                     .success = report.exit_status() == 0,
                                     .wall_ms = report.wall_ms,
                                     .details = dump_json(details)}};
  std::vector<std::string> denied;
  denied.reserve(report.denied_syscalls.size());
  for (const DeniedSyscall& call : report.denied_syscalls) denied.push_back(call.name);
  if (!report.denied_hosts.empty()) {
    std::vector<std::string> targets;
    targets.reserve(report.denied_hosts.size());
    for (const DeniedHost& host : report.denied_hosts) targets.push_back(host.target());
    entries.push_back(
        {.type = "security",
         .summary = cat("denied ", first_few(targets), " (see --allow-host) to: ", command),
         .success = false});
  }
  if (!report.denied_requests.empty()) {
    std::vector<std::string> requests;
    requests.reserve(report.denied_requests.size());
    for (const DeniedRequest& request : report.denied_requests) requests.push_back(request.text());
    entries.push_back({.type = "security",
                       .summary = cat("refused ", first_few(requests), " to: ", command),
                       .success = false});
  }
  if (!report.protected_paths.empty())
    entries.push_back({.type = "security",
                       .summary = "wrote protected paths: " + first_few(report.protected_paths),
                       .success = false});
  if (!denied.empty())
    entries.push_back({.type = "security",
                       .summary = cat("denied ", first_few(denied), " to: ", command),
                       .success = false});
  return entries;
}

std::string describe_file_request(const FileRequest& request) {
  constexpr std::array kVerbs{"read", "write", "edit", "search"};
  std::vector<std::string> paths;
  if (!request.path.empty()) paths.push_back(request.path);
  for (const Edit& edit : request.edits) {
    if (paths.empty() || paths.back() != edit.path) paths.push_back(edit.path);
  }
  return cat(kVerbs.at(std::to_underlying(request.operation)), ' ',
             paths.empty() ? "." : first_few(paths));
}

std::vector<JournalEntry> apply_entries(const ApplyRequest& request,
                                        const Result<Applied>& applied) {
  if (request.dry_run ||
      (request.is_automatic && applied && applied->count + applied->branches.size() == 0))
    return {};
  if (!applied) return {{.type = "apply", .summary = applied.error().message, .success = false}};
  if (!applied->conflicts.empty() && !request.force) {
    return {{.type = "apply",
             .summary = "refused for conflicts in " + first_few(applied->conflicts),
             .success = false}};
  }
  const Json details{{"count", applied->count},
                     {"branches", applied->branches},
                     {"forced", request.force},
                     {"include_protected", request.include_protected},
                     {"digest", request.digest}};
  std::vector<JournalEntry> entries{
      {.type = "apply",
       .summary = cat("applied ", applied->paths.empty() ? "no files" : first_few(applied->paths)),
       .details = dump_json(details)}};
  if (!applied->skipped.empty())
    entries.push_back({.type = "security",
                       .summary = "held back " + first_few(applied->skipped),
                       .success = false});
  return entries;
}

JournalEntry update_entry(std::string type, std::string_view verb, const Result<Updated>& updated) {
  JournalEntry entry{.type = std::move(type), .success = updated && updated->conflicts.empty()};
  if (entry.success) {
    entry.summary = cat(verb, ' ', updated->paths.empty() ? "no files" : first_few(updated->paths));
  } else {
    entry.summary =
        cat(verb, " nothing: ",
            updated ? "conflicts in " + first_few(updated->conflicts) : updated.error().message);
  }
  return entry;
}

void name_actor(JournalEntry& entry, const std::string& actor) {
  Json details = parse_json(entry.details).value_or(Json());
  if (!details.is_object()) details = Json::object();
  details["actor"] = actor;
  entry.details = dump_json(details);
}

}  // namespace sandboxd
