#pragma once

#include "base/json.h"
#include "wire/history_messages.h"
#include "wire/workspace_messages.h"

namespace sandboxd {

// The documented forms, for `--json` and MCP results.
[[nodiscard]] Json public_json(const WorkspaceInfo& workspace);
[[nodiscard]] Json public_json(const Changes& changes);
[[nodiscard]] Json public_json(const Applied& applied);
[[nodiscard]] Json public_json(const Snapshots& snapshots);
[[nodiscard]] Json public_json(const History& history);

[[nodiscard]] std::string_view name_of(ChangeStatus status);
// What a listing leaves out, in a line. Empty if nothing.
// For a command that a person will paste. Control characters are spelled out.
[[nodiscard]] std::string word_to_paste(const std::string& text);
// The command for a person that makes this request: for its paths, and no others.
[[nodiscard]] std::string apply_command(const ApplyRequest& request);

[[nodiscard]] std::string summary_of_unlisted(const Changes& changes);

// JSON holds only text, so in a path a byte that is not UTF-8 is written as \xNN.
[[nodiscard]] std::string path_as_text(std::string_view path);
[[nodiscard]] std::string path_from_text(std::string_view text);
[[nodiscard]] Json paths_as_json(const std::vector<std::string>& paths);

}  // namespace sandboxd
