#include "store/workspace_folder.h"

#include "base/folder.h"
#include "base/path.h"

namespace sandboxd {

std::string WorkspaceFolder::packed_files() const {
  if (path_exists(changes())) return "";
  for (const std::string& name : Folder::open(ancestors()).value_or(Folder()).readable_names()) {
    if (name.starts_with(kForkPoint)) return join_path(ancestors(), name);
  }
  return "";
}

std::vector<SnapshotInfo> WorkspaceFolder::list_snapshots() const {
  constexpr std::string_view kSuffix = ".json";
  std::vector<std::pair<std::int64_t, std::string>> found;
  if (const auto folder = Folder::open(snapshots())) {
    for (const std::string& name : folder->readable_names()) {
      if (const auto status = name.ends_with(kSuffix) ? folder->status(name) : std::nullopt)
        found.emplace_back(nanoseconds_of(status->st_mtim),
                           name.substr(0, name.size() - kSuffix.size()));
    }
  }
  std::ranges::sort(found);
  std::vector<SnapshotInfo> list;
  list.reserve(found.size());
  for (const auto& [time, name] : found) list.push_back({name, time / 1'000'000});
  return list;
}

}  // namespace sandboxd
