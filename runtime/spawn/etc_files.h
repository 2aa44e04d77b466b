#pragma once

#include "spawn/identity.h"

namespace sandboxd {

struct GeneratedFile {
  std::string path;
  std::string content;
};

// The templates of rootfs/etc, filled in.
[[nodiscard]] std::vector<GeneratedFile> generate_etc_files(const Identity& identity,
                                                            const std::string& home,
                                                            bool has_egress);

// Lets git commit. Of the user's own configuration it takes the name and the email, and no more.
[[nodiscard]] std::string generate_git_config(const Identity& identity,
                                              std::string_view users_config);

}  // namespace sandboxd
