#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace sandboxd::e2b::files {

// An upload is written under such a name, and then renamed. The watcher reports that as a write.
inline constexpr std::string_view kDraftPrefix = ".sandbox-upload-";
inline constexpr std::string_view kNewDraftPrefix = ".sandbox-upload-new-";

// entries.cpp
// The absolute path for a member. A relative one starts in the home folder, which is the current
// one.
Result<std::string> path_in(const Json& message, const char* name);
Result<> make_folders(const std::string& path);
Result<Json> serve_call(const std::string& method, const Json& message);
Result<> read_content(const Json& message);

// upload.cpp
Result<Json> write_content(const Json& message);

// watch.cpp
Result<> watch_folder(const Json& message);

}  // namespace sandboxd::e2b::files
