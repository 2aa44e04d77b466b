#pragma once

#include "base/environment.h"
#include "base/folder.h"

namespace sandboxd {

// The image for this machine in an OCI image layout. Each blob is checked against its digest.
class OciImage {
 public:
  [[nodiscard]] static bool is_layout(const Folder& folder) {
    return folder.status("oci-layout").has_value();
  }
  static Result<OciImage> read(const Folder& layout);

  // The manifest's digest, in hexadecimal.
  std::string digest;
  Environment environment;
  // The layers' digests, lowest first.
  std::vector<std::string> layers;
};

Result<Fd> open_blob(const Folder& layout, const std::string& digest);

}  // namespace sandboxd
