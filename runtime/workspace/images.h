#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "wire/image_messages.h"

namespace sandboxd {

// An image's files, which stay for as long as this is held, even if the image is removed.
struct ImageTree {
  ImageInfo info;
  std::string path;
};

// images/NAME.json, and images/trees/DIGEST, which never changes. Safe from any thread.
class ImageStore {
 public:
  explicit ImageStore(const std::string& state_folder) : path_(state_folder + "/images") {}

  [[nodiscard]] std::vector<ImageInfo> list() const;
  Result<std::shared_ptr<const ImageTree>> use(const std::string& name);
  [[nodiscard]] Result<> check_is_free(const std::string& name) const;
  // `draft` is moved into place, unless an image has this digest already.
  Result<> add(const ImageInfo& info, const std::string& draft);
  Result<> remove(const std::string& name);
  // Removes the files that no image has and nothing holds.
  Result<> sweep();

 private:
  [[nodiscard]] std::string record_of(const std::string& name) const {
    return cat(path_, '/', name, ".json");
  }
  [[nodiscard]] std::string trees() const { return path_ + "/trees"; }
  [[nodiscard]] Result<ImageInfo> read(const std::string& name) const;

  std::string path_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const ImageTree>> held_;
};

}  // namespace sandboxd
