#pragma once

#include <vector>

#include "ipc/messages.h"

namespace sandboxd {

// The journal's entries for each kind of work. None has a file's content or a variable's value.

[[nodiscard]] std::vector<JournalEntry> command_entries(const std::string& command,
                                                        const Report& report);
// Such as "edit a.c, b.c".
[[nodiscard]] std::string describe_file_request(const FileRequest& request);
[[nodiscard]] std::vector<JournalEntry> apply_entries(const ApplyRequest& request,
                                                      const Result<Applied>& applied);

// Notes who did it, for an entry in another owner's workspace.
void name_actor(JournalEntry& entry, const std::string& actor);

// For a revert, a merge or an undo. `verb` is what was done, such as "reverted".
[[nodiscard]] JournalEntry update_entry(std::string type, std::string_view verb,
                                        const Result<Updated>& updated);

}  // namespace sandboxd
