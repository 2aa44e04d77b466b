#pragma once

#include <string>
#include <vector>

#include "host/identity.h"

namespace sandboxd {

struct EtcFile {
  std::string path;
  std::string content;
  // Programs will go wrong if it cannot be put in place.
  bool is_needed = true;
};

// The templates of rootfs/etc, filled in, and the name server's address.
[[nodiscard]] std::vector<EtcFile> generate_etc_files(const Identity& identity,
                                                      const std::string& home, bool has_egress);

}  // namespace sandboxd
