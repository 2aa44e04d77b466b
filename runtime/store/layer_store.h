#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/folder.h"
#include "model/image.h"

namespace sandboxd {

// The blobs of pulled images, kept so that no layer is fetched twice. Each image has an OCI layout
// in images/layers/DIGEST, and a blob that images share is one file with a hard link in each.
// sandbox-ctl adds to it, and the daemon counts and sweeps it.
class LayerStore {
 public:
  explicit LayerStore(const std::string& state_folder) : path_(state_folder + "/images/layers") {}

  // Gives the store's folder, which stays locked while it is open. `on_wait` is called if another
  // process has it.
  [[nodiscard]] Result<Folder> lock(void (*on_wait)()) const;
  // The path of each blob, by its digest.
  [[nodiscard]] std::map<std::string, std::string> blobs() const;
  [[nodiscard]] std::uint64_t bytes() const;
  // Removes all but these images' layouts. It does nothing during a pull.
  [[nodiscard]] Result<> sweep(const std::set<std::string>& digests) const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// What these images take when unpacked. Those with one digest count once.
[[nodiscard]] std::uint64_t bytes_of_trees(const std::vector<ImageInfo>& images);

}  // namespace sandboxd
