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

}  // namespace sandboxd
