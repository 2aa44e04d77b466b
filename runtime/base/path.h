// Paths are byte strings. Unless a function says otherwise it works on the text alone, and expects
// normal form: no ".", "..", doubled or trailing slash.
#pragma once

#include "base/error.h"

namespace sandboxd {

[[nodiscard]] std::string join_path(std::string_view folder, std::string_view name);
// "/" for a name in the root, and "" for a bare name.
[[nodiscard]] std::string parent_of(std::string_view path);
[[nodiscard]] std::string name_of(std::string_view path);
// Also true for the folder itself. The folder "" contains every relative path.
[[nodiscard]] bool is_within(std::string_view path, std::string_view folder);
// `path` must be within `folder`.
[[nodiscard]] std::string relative_to(std::string_view path, std::string_view folder);
// Normalizes any `path`. A relative one is resolved against `base`.
[[nodiscard]] std::string absolute_path(std::string_view path, std::string_view base);
[[nodiscard]] std::string expand_home(std::string_view path, std::string_view home);

// A shell or .gitignore pattern that matches only this text.
[[nodiscard]] std::string as_literal_pattern(std::string_view path);

// These functions access the file system.
Result<std::string> real_path(const std::string& path);
Result<std::string> current_folder();
// Empty unless `path` is a symlink.
[[nodiscard]] std::string link_target(const std::string& path);
[[nodiscard]] bool path_exists(const std::string& path);

}  // namespace sandboxd
