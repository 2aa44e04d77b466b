// Copies of tools' settings files, without their credentials.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/url.h"

namespace sandboxd {

// Keeps the sections, and the keys outside any section, that match one of the shell patterns in
// `keys`. It reads INI, TOML, YAML and Java properties by lines, so that the copy keeps the file's
// own syntax. Comments go, as do the logins in URLs, and each key that may name a credential or
// that matches a pattern after "!". With no `keys` it is a script, which is kept whole or not at
// all.
[[nodiscard]] std::string copy_settings(std::string_view bytes,
                                        const std::vector<std::string>& keys);

// Each URL in the text loses its login, its query, and conda's /t/TOKEN.
[[nodiscard]] std::string without_logins(std::string text);

// The http and https URLs in such a text.
[[nodiscard]] std::vector<Url> urls_in(std::string_view text);

}  // namespace sandboxd
