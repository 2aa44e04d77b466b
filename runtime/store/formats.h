// The text of each file in the state folder. Both functions exist for WorkspaceRecord, ImageInfo,
// ClientFile and the types of records.h.
#pragma once

#include "base/error.h"

namespace sandboxd {

// A file that cannot be read is set aside under its name and this.
inline constexpr const char* kDamagedEnding = ".damaged";

template <class Record>
[[nodiscard]] std::string to_stored(const Record& record);

// Reads the current version and all older ones.
template <class Record>
Result<Record> from_stored(std::string_view text);

}  // namespace sandboxd
