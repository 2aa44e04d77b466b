#include "workspace/images.h"

#include <set>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/remove_tree.h"
#include "wire/stored.h"
#include "workspace/store.h"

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
  return in_context(decode_record<ImageInfo>(TRY(text)), "cannot read ", record_of(name));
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

Result<std::shared_ptr<const ImageTree>> ImageStore::use(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  ImageInfo info = TRY(read(name));
  std::weak_ptr<const ImageTree>& held = held_[info.digest];
  std::shared_ptr<const ImageTree> tree = held.lock();
  if (!tree) held = tree = std::make_shared<const ImageTree>(info, join_path(trees(), info.digest));
  return tree;
}

Result<> ImageStore::check_is_free(const std::string& name) const {
  TRY(check_name(name));
  if (!path_exists(record_of(name))) return {};
  return fail(ErrorKind::conflict, cat("an image called '", name, "' exists already"),
              "choose another name, or remove that one");
}

Result<> ImageStore::add(const ImageInfo& info, const std::string& draft) {
  const std::scoped_lock lock(mutex_);
  TRY(check_is_free(info.name));
  TRY(check_name(info.digest));
  TRY(Folder::create(trees()));
  if (const std::string tree = join_path(trees(), info.digest); !path_exists(tree))
    TRY(check(rename(draft.c_str(), tree.c_str()), "move ", draft));
  return replace_file(record_of(info.name), encode_record(info), Durability::survives_power_cut);
}

Result<> ImageStore::remove(const std::string& name) {
  if (const auto found = read(name); !found && (!check_name(name) || !path_exists(record_of(name))))
    return fail(found.error());
  return remove_tree(record_of(name));
}

Result<> ImageStore::sweep() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(held_, [](const auto& entry) { return entry.second.expired(); });
  std::set<std::string> named;
  for (const ImageInfo& image : list()) named.insert(image.digest);
  // Then it is unknown which files are whose.
  if (named.contains("")) return {};
  for (const std::string& digest : names_in(trees())) {
    if (named.contains(digest) || held_.contains(digest)) continue;
    // Under its own name, what a crash leaves of it would pass for whole.
    const std::string doomed = join_path(trees(), random_id("old"));
    TRY(check(rename(join_path(trees(), digest).c_str(), doomed.c_str()), "move an image"));
    TRY(remove_tree(doomed));
  }
  return {};
}

}  // namespace sandboxd
