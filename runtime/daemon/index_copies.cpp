#include "daemon/index_copies.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/remove_tree.h"
#include "daemon/helpers.h"
#include "workspace/copy_file.h"

namespace sandboxd {

IndexCopy::~IndexCopy() { best_effort(remove_tree(folder)); }

Result<> IndexCopy::put_in(const std::string& layer, const Identity& identity) const {
  std::string place = layer;
  for (const std::string_view name : split(own_folder, '/')) {
    place = join_path(place, name);
    if (mkdir(place.c_str(), 0755) == 0) TRY(identity.give(AT_FDCWD, place));
  }
  place += "/index";
  unlink(place.c_str());
  return check(link((folder + "/index").c_str(), place.c_str()), "link ", place);
}

Result<std::shared_ptr<const IndexCopy>> IndexCopies::get(const ProjectView& project) {
  constexpr std::size_t kMostCopies = 8;
  if (!project.repository || project.repository->top == project.path) return nullptr;
  const auto& [top, git_folder, own_folder] = *project.repository;
  Result<Folder> holder;
  std::optional<struct stat> status;
  for (const std::string& layer :
       project.frozen_git_layers.empty() ? std::vector{git_folder} : project.frozen_git_layers) {
    holder = Folder::open_without_links(join_path(layer, own_folder));
    status = holder ? holder->status("index") : std::nullopt;
    if (status) break;
  }
  if (!status || !S_ISREG(status->st_mode)) return nullptr;

  const std::string key = cat(status->st_ino, ' ', nanoseconds_of(status->st_ctim), project.path);
  const std::scoped_lock lock(mutex_);
  for (const auto& [known, copy] : copies_) {
    if (known == key) return copy;
  }
  auto copy = std::make_shared<const IndexCopy>(host_.scratch.new_path(), own_folder);
  TRY(copy_entry(*holder, "index", *status, TRY(Folder::create(copy->folder)), "index"));
  TRY(ask_worker<Done>(host_.identity, as_workload({.writable = {copy->folder}}, host_.identity),
                       IndexOrder{copy->folder + "/index", relative_to(project.path, top)}));
  copies_.emplace_front(key, copy);
  if (copies_.size() > kMostCopies) copies_.pop_back();
  return copy;
}

}  // namespace sandboxd
