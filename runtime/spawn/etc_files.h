#pragma once

#include "host/git_settings.h"
#include "host/identity.h"

namespace sandboxd {

// The templates of rootfs/etc, filled in.
[[nodiscard]] std::vector<GeneratedFile> generate_etc_files(const Identity& identity,
                                                            const std::string& home,
                                                            bool has_egress);

}  // namespace sandboxd
