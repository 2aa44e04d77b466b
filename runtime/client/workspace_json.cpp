#include "client/workspace_json.h"

#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace sandboxd {
namespace {

Json mode_json(std::uint32_t mode) {
  return mode == 0 ? Json() : Json(cat(mode >> 6U & 7U, mode >> 3U & 7U, mode & 7U));
}

Json change_json(const Change& change) {
  const std::uint32_t mode = change.new_mode != 0 ? change.new_mode : change.old_mode;
  Json json{{"path", path_as_text(change.path)}, {"status", name_of(change.status)}};
  if (!S_ISREG(mode)) json["type"] = S_ISDIR(mode) ? "folder" : "link";
  if (S_ISREG(change.new_mode)) json["size"] = change.size;
  if (change.old_mode != 0 && change.new_mode != 0 && change.old_mode != change.new_mode) {
    json["old_mode"] = mode_json(change.old_mode);
    json["new_mode"] = mode_json(change.new_mode);
  }
  if (change.is_protected) json["protected"] = true;
  if (change.conflict) json["conflict"] = true;
  if (change.merged) json["merged"] = true;
  return json;
}

}  // namespace

std::string path_as_text(std::string_view path) {
  std::string text;
  while (!path.empty()) {
    const std::size_t length = utf8_character_length(path);
    text += length > 0 ? std::string(path.substr(0, length)) : printable(path.substr(0, 1));
    path.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string path_from_text(std::string_view text) {
  std::string path;
  while (!text.empty()) {
    unsigned byte = 0;
    if (text.starts_with("\\x") && text.size() >= 4)
      std::from_chars(text.data() + 2, text.data() + 4, byte, 16);
    path += byte >= 0x80 ? static_cast<char>(byte) : text[0];
    text.remove_prefix(byte >= 0x80 ? 4 : 1);
  }
  return path;
}

Json paths_as_json(const std::vector<std::string>& paths) {
  Json list = Json::array();
  for (const std::string& path : paths) list.push_back(path_as_text(path));
  return list;
}

std::string_view name_of(ChangeStatus status) {
  constexpr std::array kNames{"added", "modified", "deleted", "mode_changed", "type_changed"};
  return kNames.at(std::to_underlying(status));
}

std::string quote_for_paste(const std::string& text) {
  if (printable(text) == text) return shell_word(text);
  std::string word = "$'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\') word += '\\';
    word += letter;
  }
  return printable(word) + "'";
}

std::string apply_command(const ApplyRequest& request) {
  // Paths come before the flags, so that a truncated command never has --force or
  // --include-protected without its paths.
  std::string command = "sandbox-ctl apply " + request.workspace_id;
  for (const std::string& path : request.paths)
    command += " " + quote_for_paste(path.starts_with('-') ? "./" + path : path);
  return cat(command, request.digest.empty() ? "" : " --digest " + request.digest,
             request.declined.empty() ? "" : " --patch", request.dry_run ? " --dry-run" : "",
             request.force ? " --force" : "",
             request.include_protected ? " --include-protected" : "");
}

std::string summary_of_unlisted(const Changes& changes) {
  std::vector<std::string> parts;
  if (changes.count > changes.listed.size())
    parts.push_back(count_of(changes.count - changes.listed.size(), "more change"));
  if (changes.ignored_files > 0) parts.push_back(count_of(changes.ignored_files, "ignored file"));
  if (changes.git_files > 0) parts.emplace_back("changes in .git");
  if (changes.commits > 0) parts.push_back(count_of(changes.commits, "new commit"));
  return parts.empty() ? "" : "not listed: " + join(parts, ", ");
}

Json public_json(const WorkspaceInfo& workspace) {
  return {{"workspace_id", workspace.id},
          {"owner", workspace.owner},
          {"source_path", workspace.source.empty() ? Json() : Json(path_as_text(workspace.source))},
          {"sandbox_path", path_as_text(workspace.sandbox_path)},
          {"live", workspace.live},
          {"running", workspace.running},
          {"damaged", workspace.damaged},
          {"jobs", workspace.jobs},
          {"size_bytes", workspace.bytes},
          {"created", format_time(workspace.created)},
          {"last_used", format_time(workspace.last_used)},
          {"expires", workspace.expires ? Json(format_time(*workspace.expires)) : Json()},
          {"lasting", workspace.is_for_project},
          {"last_command",
           workspace.last_command.empty() ? Json() : Json(to_valid_utf8(workspace.last_command))},
          {"last_applied",
           workspace.last_applied == 0 ? Json() : Json(format_time(workspace.last_applied))},
          {"warnings", workspace.warnings}};
}

Json public_json(const Changes& changes) {
  Json json{{"changes", Json::array()},
            {"total_changes", changes.count},
            {"ignored_files", changes.ignored_files},
            {"commits", changes.commits},
            {"summary", summary_of_unlisted(changes)},
            {"digest", changes.digest},
            {"warnings", changes.warnings}};
  for (const Change& change : changes.listed) json["changes"].push_back(change_json(change));
  return json;
}

Json public_json(const Applied& applied) {
  return {{"applied", paths_as_json(applied.paths)},
          {"total_applied", applied.count},
          {"skipped", paths_as_json(applied.skipped)},
          {"conflicts", paths_as_json(applied.conflicts)},
          {"ignored_files", applied.ignored_files},
          {"branches", applied.branches},
          {"merge_command", applied.merge_command.empty() ? Json() : Json(applied.merge_command)},
          {"merged", paths_as_json(applied.merged)},
          {"warnings", applied.warnings}};
}

Json public_json(const Updated& updated) {
  const bool is_refused = !updated.conflicts.empty();
  return {{"workspace_id", updated.workspace_id},
          {"changed", is_refused ? Json::array() : paths_as_json(updated.paths)},
          {"total_changed", is_refused ? 0 : updated.count},
          {"merged", is_refused ? Json::array() : paths_as_json(updated.merged)},
          {"conflicts", paths_as_json(updated.conflicts)},
          {"warnings", updated.warnings}};
}

Json public_json(const Snapshots& snapshots) {
  Json json{{"snapshots", Json::array()}, {"stopped", snapshots.stopped}};
  if (!snapshots.name.empty()) json["name"] = snapshots.name;
  for (const SnapshotInfo& snapshot : snapshots.all)
    json["snapshots"].push_back(
        {{"name", snapshot.name}, {"created", format_time(snapshot.created)}});
  return json;
}

Json public_json(const History& history) {
  std::uint64_t total = 0;
  for (const auto& [type, count] : history.count_by_type) total += count;
  Json json{{"total_actions", total},
            {"recent_actions", Json::array()},
            {"summary",
             {{"by_type", history.count_by_type},
              {"failed", history.failed},
              {"wall_ms", std::round(history.wall_ms)}}},
            {"next_cursor", history.has_more && !history.entries.empty()
                                ? Json(cat(history.entries.back().id))
                                : Json()}};
  for (const JournalEntry& event : history.entries) {
    Json action = parse_json(event.details).value_or(Json::object());
    action.update(
        {{"id", event.id},
         {"time", format_time(event.time)},
         {"owner", event.owner},
         {"type", event.type},
         {"summary", event.summary},
         {"success", event.success},
         {"workspace_id", event.workspace_id.empty() ? Json() : Json(event.workspace_id)}});
    if (event.wall_ms > 0) action["wall_ms"] = event.wall_ms;
    json["recent_actions"].push_back(std::move(action));
  }
  return json;
}

}  // namespace sandboxd
