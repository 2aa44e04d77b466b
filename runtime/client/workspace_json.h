#pragma once

#include "base/json.h"
#include "ipc/workspace_messages.h"
#include "model/history.h"

namespace sandboxd {

// The documented forms, for `--json` and MCP results.
[[nodiscard]] Json public_json(const WorkspaceInfo& workspace);
[[nodiscard]] Json public_json(const Changes& changes);
[[nodiscard]] Json public_json(const Applied& applied);
[[nodiscard]] Json public_json(const Updated& updated);
[[nodiscard]] Json public_json(const Snapshots& snapshots);
[[nodiscard]] Json public_json(const History& history);

[[nodiscard]] std::string_view name_of(ChangeStatus status);
// Shell-quotes `text` for a command that a person will paste. Control characters are escaped.
[[nodiscard]] std::string quote_for_paste(const std::string& text);
// Returns the sandbox-ctl command line that makes this request, limited to the same paths.
[[nodiscard]] std::string apply_command(const ApplyRequest& request);

// Describes in one line what a listing of changes leaves out. Empty if it leaves out nothing.
[[nodiscard]] std::string summary_of_unlisted(const Changes& changes);

// JSON holds only text, so in a path a byte that is not UTF-8 is written as \xNN.
[[nodiscard]] std::string path_as_text(std::string_view path);
[[nodiscard]] std::string path_from_text(std::string_view text);
[[nodiscard]] Json paths_as_json(const std::vector<std::string>& paths);

}  // namespace sandboxd
