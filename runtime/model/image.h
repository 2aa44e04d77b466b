#pragma once

#include <cstdint>

#include "base/environment.h"
#include "base/record.h"

namespace sandboxd {

struct ImageInfo {
  std::string name;
  // The digest of what the image was made from. Images with one digest share their files.
  std::string digest;
  // The archive's path, or the recipe.
  std::string origin;
  std::uint64_t bytes = 0;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  // The variables that an OCI image sets.
  Environment environment;
  RECORD(ImageInfo, name, digest, origin, bytes, created, environment)
};

}  // namespace sandboxd
