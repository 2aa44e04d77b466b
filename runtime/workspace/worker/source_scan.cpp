#include "workspace/worker/source_scan.h"

#include "base/files.h"
#include "base/path.h"
#include "base/process/parallel.h"
#include "base/tree/copy_file.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

Result<> fill(Listing& listing, const Folder& source, dev_t source_device,
              const std::vector<std::string>& skipped) {
  const auto folder = source.open_folder(listing.path);
  if (!folder) {
    listing.is_unreadable = folder.error().error_number == EACCES;
    return listing.is_unreadable || folder.error().error_number == ENOENT ? Result<>()
                                                                          : fail(folder.error());
  }
  if (listing.status.st_dev != source_device && is_kernel_file_system(*folder)) return {};
  for (std::string& name : TRY(folder->names())) {
    const auto status = folder->status(name);
    if (!status || S_ISSOCK(status->st_mode) || S_ISCHR(status->st_mode) ||
        S_ISBLK(status->st_mode))
      continue;
    if (!skipped.empty() && std::ranges::count(skipped, join_path(listing.path, name)) > 0)
      continue;
    (S_ISDIR(status->st_mode) ? listing.folders : listing.files)
        .push_back({std::move(name), *status});
  }
  return {};
}

}  // namespace

Result<Levels> scan_source(const Folder& source, const std::vector<std::string>& skipped) {
  const struct stat top = TRY(stat_of(source.get()));
  Levels levels;
  for (std::vector<Listing> level{{.status = top}}; !level.empty();) {
    if (levels.size() > kDeepestTree)
      return invalid(level[0].path.substr(0, 80) + "... nests too deeply to clone",
                     "use a live workspace");
    TRY(in_parallel(level.size(), [&](std::size_t number) {
      return fill(level[number], source, top.st_dev, skipped);
    }));
    std::vector<Listing> next;
    for (std::size_t parent = 0; parent < level.size(); ++parent) {
      for (const auto& [name, status] : level[parent].folders)
        next.push_back({join_path(level[parent].path, name), status, parent});
    }
    levels.push_back(std::exchange(level, std::move(next)));
  }
  return levels;
}

}  // namespace sandboxd
