#pragma once

#include <cstdint>
#include <string>

#include "base/record.h"

namespace sandboxd {

struct SnapshotInfo {
  std::string name;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  RECORD(SnapshotInfo, name, created)
};

}  // namespace sandboxd
