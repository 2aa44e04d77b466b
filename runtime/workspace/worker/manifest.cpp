#include "workspace/worker/manifest.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <ranges>

#include "base/path.h"
#include "base/process/parallel.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/tree_usage.h"
#include "workspace/worker/upper_whiteout.h"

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
      item.size = static_cast<std::uint64_t>(status->st_size);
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
  if (!S_ISDIR(item.mode)) return make_upper_whiteout(folder, name);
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
  using Entry = std::pair<const std::string, Manifest::Item>;
  std::map<std::string_view, const std::string*> first_path_of_blob;
  std::map<std::string, std::vector<const Entry*>> files_by_folder;
  std::vector<const Entry*> others;
  for (const Entry& entry : manifest.items) {
    const auto& [path, item] = entry;
    if (S_ISREG(item.mode) && first_path_of_blob.emplace(item.text, &path).second) {
      files_by_folder[parent_of(path)].push_back(&entry);
      continue;
    }
    if (!S_ISREG(item.mode))
      TRY(make_other(item, TRY(top.open_folder(parent_of(path))), name_of(path)));
    others.push_back(&entry);
  }

  // A folder takes one new entry at a time, so each thread has its own.
  const std::vector folders(std::make_move_iterator(files_by_folder.begin()),
                            std::make_move_iterator(files_by_folder.end()));
  TRY(in_parallel(folders.size(), [&](std::size_t number) -> Result<> {
    const Folder folder = TRY(top.open_folder(folders[number].first));
    for (const Entry* file : folders[number].second) {
      TRY(in_context(make_file(file->first, file->second, folder, name_of(file->first)),
                     file->first));
      TRY(set_mode_and_time(file->second, folder, name_of(file->first)));
    }
    return {};
  }));
  for (const Entry* entry : others) {
    const auto& [path, item] = *entry;
    if (!S_ISREG(item.mode)) continue;
    TRY(check(linkat(top.get(), first_path_of_blob.at(item.text)->c_str(),
                     TRY(top.open_folder(parent_of(path))).get(), name_of(path).c_str(), 0),
              "link ", path));
  }
  for (const Entry* entry : std::views::reverse(others))
    TRY(set_mode_and_time(entry->second, TRY(top.open_folder(parent_of(entry->first))),
                          name_of(entry->first)));
  return {};
}

Result<> link_tree(const std::string& from, const std::string& to) {
  const Folder original = TRY(Folder::create(from));
  return build_tree(TRY(manifest_of(original)), TRY(Folder::create(to)),
                    [&](const std::string& path, const Manifest::Item&, const Folder& folder,
                        const std::string& name) {
                      return check(
                          linkat(original.get(), path.c_str(), folder.get(), name.c_str(), 0),
                          "keep it");
                    });
}

}  // namespace sandboxd
