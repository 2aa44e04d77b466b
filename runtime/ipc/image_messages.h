#pragma once

#include <vector>

#include "model/image.h"

namespace sandboxd {

enum class ImageAction : std::uint8_t { list, add, remove, last = remove };

// The reply is Images.
struct ImageRequest {
  ImageAction action = ImageAction::list;
  std::string name;
  // A tarball or an OCI layout. If empty, `add` adds `name` to the existing image with this
  // `origin`.
  std::string path;
  std::string origin;
  RECORD(ImageRequest, action, name, path, origin)
};

struct Images {
  std::vector<ImageInfo> all;
  RECORD(Images, all)
};

}  // namespace sandboxd
