#pragma once

#include "base/environment.h"
#include "base/record.h"

namespace sandboxd {

// It is stored, as images/NAME.json.
struct ImageInfo {
  std::string name;
  // Of what it was made from. Images with one digest share their files.
  std::string digest;
  // The archive's path, or the recipe.
  std::string origin;
  std::uint64_t bytes = 0;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  // What an OCI image sets.
  Environment environment;
  RECORD(ImageInfo, name, digest, origin, bytes, created, environment)
};

enum class ImageAction : std::uint8_t { list, add, remove, last = remove };

// Images.
struct ImageRequest {
  ImageAction action = ImageAction::list;
  std::string name;
  // A tarball or an OCI layout. Without one, `add` names the image that has this origin anew.
  std::string path;
  std::string origin;
  RECORD(ImageRequest, action, name, path, origin)
};

struct Images {
  std::vector<ImageInfo> all;
  RECORD(Images, all)
};

}  // namespace sandboxd
