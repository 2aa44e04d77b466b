
#include "workspace/follow/checkout_copies.h"

#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "workspace/worker_launcher.h"

namespace sandboxd {
namespace {

bool is_subfolder(const ProjectView& project) {
  return project.repository && project.repository->top != project.path;
}

}  // namespace

CheckoutPlace checkout_place(const std::optional<Repository>& repository) {
  if (repository) return {kGitLayer, "", repository->own_folder};
  return {kProjectLayer, ".git", ""};
}

Result<std::shared_ptr<const LayerTemplate>> CheckoutCopies::get(const ProjectView& project) {
  constexpr std::size_t kMostCopies = 16;
  const bool is_live = !project.source.empty();
  if (project.writable || (!is_live && !is_subfolder(project))) return nullptr;
  // A clone's repository never changes, so the name of its frozen copy is its version.
  const Folder top =
      is_live ? TRY(Folder::open_without_links(project.repository ? project.repository->git_folder
                                                                  : project.source))
              : Folder();
  std::string version = is_live ? version_of_checkout(top, checkout_place(project.repository))
                                : join(project.frozen_git_layers, ":");
  if (version.empty()) return nullptr;
  std::unique_lock lock(mutex_);
  if (auto known = find(cat(project.path, '\0', version))) return known;
  lock.unlock();
  auto copy = TRY(make_copy(project, top, version));
  const std::string key = cat(project.path, '\0', version);
  lock.lock();
  // Callers that raced to make it must all get the same one, or their specs would differ.
  if (auto known = find(key)) return known;
  copies_.emplace_front(key, copy);
  if (copies_.size() > kMostCopies) copies_.pop_back();
  return copy;
}

std::shared_ptr<const LayerTemplate> CheckoutCopies::find(const std::string& key) const {
  for (const auto& [known, copy] : copies_) {
    if (known == key) return copy;
  }
  return nullptr;
}

Result<std::shared_ptr<const LayerTemplate>> CheckoutCopies::make_copy(const ProjectView& project,
                                                                       const Folder& top,
                                                                       std::string& version) {
  const CheckoutPlace place = checkout_place(project.repository);
  auto copy = std::make_shared<const LayerTemplate>(scratch_.new_path(), place.layer);
  const Folder folder = TRY(Folder::create(copy->folder));
  if (top) version = TRY(copy_checkout(top, place, folder));
  if (!is_subfolder(project)) return copy;
  IndexParams params{.layer = copy->folder,
                     .lower = project.frozen_git_layers,
                     .own_folder = place.own_folder,
                     .shown = relative_to(project.path, project.repository->top)};
  if (top) params.lower = {project.repository->git_folder};
  TRY(workers_.ask<Done>(workers_.as_workload({params.lower, {params.layer}}), params));
  return copy;
}

}  // namespace sandboxd
