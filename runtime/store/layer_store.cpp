#include "store/layer_store.h"

#include <sys/file.h>

#include "base/tree/remove_tree.h"

namespace sandboxd {

Result<Folder> LayerStore::lock(void (*on_wait)()) const {
  Folder folder = TRY(Folder::create(path_));
  if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0) return folder;
  on_wait();
  TRY(check(flock(folder.get(), LOCK_EX), "lock ", path_));
  return folder;
}

std::map<std::string, std::string> LayerStore::blobs() const {
  std::map<std::string, std::string> paths;
  const auto store = Folder::open(path_);
  if (!store) return paths;
  for (const std::string& image : store->readable_names()) {
    const std::string place = image + "/blobs/sha256";
    const auto folder = store->open_folder(place);
    if (!folder) continue;
    for (const std::string& digest : folder->readable_names())
      paths.try_emplace(digest, cat(path_, '/', place, '/', digest));
  }
  return paths;
}

std::uint64_t LayerStore::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [digest, path] : blobs()) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0)
      total += static_cast<std::uint64_t>(status.st_size);
  }
  return total;
}

Result<> LayerStore::sweep(const std::set<std::string>& digests) const {
  const auto store = Folder::open(path_);
  if (!store || flock(store->get(), LOCK_EX | LOCK_NB) < 0) return {};
  for (const std::string& name : TRY(store->names())) {
    if (!digests.contains(name)) TRY(remove_tree(*store, name));
  }
  return {};
}

std::uint64_t bytes_of_trees(const std::vector<ImageInfo>& images) {
  std::uint64_t bytes = 0;
  std::set<std::string> digests;
  for (const ImageInfo& image : images)
    bytes += digests.insert(image.digest).second ? image.bytes : 0;
  return bytes;
}

}  // namespace sandboxd
