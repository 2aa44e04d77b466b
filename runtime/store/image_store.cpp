#include "store/image_store.h"

#include <set>

#include "base/files.h"
#include "base/folder.h"
#include "base/names.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "store/formats.h"
#include "store/layer_store.h"

namespace sandboxd {
namespace {

constexpr std::string_view kEnding = ".json";

std::vector<std::string> names_in(const std::string& path) {
  const auto folder = Folder::open(path);
  return folder ? folder->sorted_names().value_or(std::vector<std::string>{})
                : std::vector<std::string>{};
}

}  // namespace

Result<ImageInfo> ImageStore::read(const std::string& name) const {
  TRY(check_name(name));
  const auto text = read_file(record_of(name));
  if (!text && text.error().error_number == ENOENT) {
    return fail(ErrorKind::not_found, cat("there is no image '", name, "'"),
                "sandbox-ctl rootfs list shows them; for a folder, write ./" + name);
  }
  return in_context(from_stored<ImageInfo>(TRY(text)), "cannot read ", record_of(name));
}

std::vector<ImageInfo> ImageStore::list() const {
  std::vector<ImageInfo> images;
  for (const std::string& file : names_in(path_)) {
    if (!file.ends_with(kEnding)) continue;
    const std::string name = file.substr(0, file.size() - kEnding.size());
    // One that cannot be read is listed with no digest.
    images.push_back(read(name).value_or(ImageInfo{.name = name}));
  }
  return images;
}

Result<ImageTree> ImageStore::use(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const ImageInfo info = TRY(read(name));
  Lease lease = held_[info.digest].share();
  if (!lease) lease = Lease::create();
  held_[info.digest] = Lease::Observer(lease);
  return ImageTree{info, join_path(trees(), info.digest), lease};
}

Result<> ImageStore::check_is_free(const std::string& name) const {
  TRY(check_name(name));
  if (!path_exists(record_of(name))) return {};
  return fail(ErrorKind::conflict, cat("an image called '", name, "' exists already"),
              "choose another name, or remove that one");
}

Result<> ImageStore::add(const ImageInfo& info, const std::string& draft) {
  const std::scoped_lock lock(write_mutex_);
  TRY(check_is_free(info.name));
  TRY(check_name(info.digest));
  TRY(Folder::create(trees()));
  if (const std::string tree = join_path(trees(), info.digest); !path_exists(tree))
    TRY(check(rename(draft.c_str(), tree.c_str()), "move ", draft));
  return replace_file(record_of(info.name), to_stored(info), Durability::survives_power_cut);
}

Result<> ImageStore::remove(const std::string& name) {
  if (const auto found = read(name); !found && (!check_name(name) || !path_exists(record_of(name))))
    return fail(found.error());
  return remove_tree(record_of(name));
}

std::uint64_t ImageStore::bytes() const {
  return bytes_of_trees(list()) + LayerStore(parent_of(path_)).bytes();
}

Result<> ImageStore::sweep() {
  const std::scoped_lock writing(write_mutex_);
  std::unique_lock lock(mutex_);
  std::erase_if(held_, [](const auto& entry) { return !entry.second.is_held(); });
  std::set<std::string> named;
  for (const ImageInfo& image : list()) named.insert(image.digest);
  // A record that cannot be read may name any of the trees.
  if (named.contains("")) return {};
  std::vector<std::string> unused;
  for (const std::string& digest : names_in(trees())) {
    if (named.contains(digest) || held_.contains(digest)) continue;
    // It is renamed first, since a half-removed tree would pass for whole after a crash.
    unused.push_back(join_path(trees(), random_id("old")));
    TRY(check(rename(join_path(trees(), digest).c_str(), unused.back().c_str()), "move an image"));
  }
  lock.unlock();
  for (const std::string& tree : unused) TRY(remove_tree(tree));
  return LayerStore(parent_of(path_)).sweep(named);
}

}  // namespace sandboxd
