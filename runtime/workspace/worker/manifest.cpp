#include "workspace/worker/manifest.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <ranges>

#include "base/path.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

Result<> add_items(const Folder& folder, const std::string& folder_path, int depth,
                   Manifest& manifest) {
  if (depth > kDeepestTree)
    return fail(ErrorKind::resource_limit, folder_path.substr(0, 80) + "... nests too deeply",
                "delete it in the workspace");
  for (const std::string& name : TRY(folder.names())) {
    const auto status = folder.status(name);
    // A socket is nothing without its process.
    if (!status || S_ISSOCK(status->st_mode)) continue;
    const std::string path = join_path(folder_path, name);
    Manifest::Item& item = manifest.items[path] = {.mode = status->st_mode,
                                                   .modified = nanoseconds_of(status->st_mtim)};
    if (S_ISLNK(item.mode)) item.text = TRY(folder.read_link(name));
    if (S_ISREG(item.mode)) {
      item.inode = status->st_ino;
      item.changed = nanoseconds_of(status->st_ctim);
      item.text = cat(item.inode, '-', item.changed);
    }
    if (!S_ISDIR(item.mode)) continue;
    const Folder inside = TRY(folder.open_folder(name));
    item.opaque = is_opaque(inside);
    TRY(add_items(inside, path, depth + 1, manifest));
  }
  return {};
}

Result<> make_other(const Manifest::Item& item, const Folder& folder, const std::string& name) {
  if (S_ISLNK(item.mode))
    return check(symlinkat(item.text.c_str(), folder.get(), name.c_str()), "link ", name);
  if (S_ISFIFO(item.mode))
    return check(mkfifoat(folder.get(), name.c_str(), 0600), "create ", name);
  if (!S_ISDIR(item.mode)) return make_whiteout(folder, name);
  TRY(folder.make_folder(name, S_IRWXU));
  return item.opaque ? make_opaque(TRY(folder.open_folder(name))) : Result<>();
}

Result<> set_mode_and_time(const Manifest::Item& item, const Folder& folder,
                           const std::string& name) {
  if (!S_ISLNK(item.mode))
    TRY(check(
        fchmodat(folder.get(), name.c_str(), item.mode & (S_ISDIR(item.mode) ? 03777 : 0777), 0),
        "set the mode of ", name));
  const std::chrono::nanoseconds time(item.modified);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::array times{timespec{.tv_nsec = UTIME_OMIT},
                         timespec{seconds.count(), (time - seconds).count()}};
  return check(utimensat(folder.get(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "date ",
               name);
}

}  // namespace

Result<Manifest> manifest_of(const Folder& top) {
  Manifest manifest;
  TRY(add_items(top, "", 0, manifest));
  return manifest;
}

Result<> build_tree(const Manifest& manifest, const Folder& top, const MakeFile& make_file) {
  std::map<std::string, std::string> first_path_of_blob;
  for (const auto& [path, item] : manifest.items) {
    const Folder folder = TRY(top.open_folder(parent_of(path)));
    const std::string name = name_of(path);
    if (!S_ISREG(item.mode)) {
      TRY(make_other(item, folder, name));
    } else if (const auto [first, is_first] = first_path_of_blob.emplace(item.text, path);
               is_first) {
      TRY(in_context(make_file(path, item, folder, name), path));
    } else {
      TRY(check(linkat(top.get(), first->second.c_str(), folder.get(), name.c_str(), 0), "link ",
                path));
    }
  }
  for (const auto& [path, item] : std::views::reverse(manifest.items)) {
    TRY(set_mode_and_time(item, TRY(top.open_folder(parent_of(path))), name_of(path)));
  }
  return {};
}

}  // namespace sandboxd
