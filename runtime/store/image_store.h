#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/lease.h"
#include "model/image.h"

namespace sandboxd {

// An image's files stay for as long as the lease is held, even if the image is removed.
struct ImageTree {
  ImageInfo info;
  std::string path;
  Lease lease;
};

// images/NAME.json, and images/trees/DIGEST, which never changes. Safe from any thread.
class ImageStore {
 public:
  explicit ImageStore(const std::string& state_folder) : path_(state_folder + "/images") {}

  [[nodiscard]] std::vector<ImageInfo> list() const;
  Result<ImageTree> use(const std::string& name);
  [[nodiscard]] Result<> check_is_free(const std::string& name) const;
  // `draft` is moved into place, unless an image has this digest already.
  Result<> add(const ImageInfo& info, const std::string& draft);
  Result<> remove(const std::string& name);
  // What the images take on the disk, with their kept layers.
  [[nodiscard]] std::uint64_t bytes() const;
  // Removes the files that no image has and nothing holds.
  Result<> sweep();

 private:
  [[nodiscard]] std::string record_of(const std::string& name) const {
    return cat(path_, '/', name, ".json");
  }
  [[nodiscard]] std::string trees() const { return path_ + "/trees"; }
  [[nodiscard]] Result<ImageInfo> read(const std::string& name) const;

  std::string path_;
  // Held across writes to the disk. A command that only uses an image never takes it.
  std::mutex write_mutex_;
  std::mutex mutex_;
  std::map<std::string, Lease::Observer> held_;
};

}  // namespace sandboxd
