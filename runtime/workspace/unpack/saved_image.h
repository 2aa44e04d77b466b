#pragma once

#include <vector>

#include "base/environment.h"
#include "base/folder.h"

namespace sandboxd {

// The image for this machine in a folder: an OCI image layout, or an unpacked archive in Docker's
// own format. Each file that is read is checked against its digest.
class SavedImage {
 public:
  struct Layer {
    std::string path;
    std::string digest;
    // Docker's format gives only the digest that a layer has when it is not compressed.
    bool digest_is_of_tar = false;
  };

  [[nodiscard]] static bool is_in(const Folder& folder);
  static Result<SavedImage> read(const Folder& folder);
  static Result<Fd> open_layer(const Folder& folder, const Layer& layer, std::uint64_t most_bytes);

  // In hexadecimal: the digest of the manifest, or in Docker's format that of the configuration.
  std::string digest;
  Environment environment;
  // Lowest first.
  std::vector<Layer> layers;
};

}  // namespace sandboxd
