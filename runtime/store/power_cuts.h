#pragma once

#include "store/base_store.h"
#include "store/workspace_folder.h"

namespace sandboxd {

// What a snapshot needs to outlast a power cut, beside its own files.

// A clone's snapshot holds only what differs from its frozen copies, which are made without a sync.
// Each is synced once.
[[nodiscard]] Result<> sync_bases(const BaseStore& bases, const WorkspaceRecord& record);

// A power cut can take a file's content, and leave its inode and ctime.
[[nodiscard]] Result<> note_power_cut(const WorkspaceFolder& workspace);
// A text that is new after each cut, and empty before the first.
[[nodiscard]] std::string last_power_cut(const WorkspaceFolder& workspace);

}  // namespace sandboxd
