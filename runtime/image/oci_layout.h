#pragma once

#include "base/environment.h"
#include "base/folder.h"

namespace sandboxd {

// In hexadecimal. It leaves the file at its start.
Result<std::string> sha256_of(const Fd& file);

// The image for this machine in an OCI image layout. Each blob is checked against its digest.
class OciImage {
 public:
  [[nodiscard]] static bool is_layout(const Folder& folder) {
    return folder.status("oci-layout").has_value();
  }
  static Result<OciImage> read(const Folder& layout);

  // Of the manifest, in hexadecimal.
  std::string digest;
  Environment environment;
  // The lowest is first.
  std::vector<std::string> layers;
};

Result<Fd> open_blob(const Folder& layout, const std::string& digest);

}  // namespace sandboxd
