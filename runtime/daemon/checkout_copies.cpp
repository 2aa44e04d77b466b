#include "daemon/checkout_copies.h"

#include "base/path.h"
#include "base/remove_tree.h"
#include "daemon/helpers.h"

namespace sandboxd {
namespace {

bool is_subfolder(const ProjectView& project) {
  return project.repository && project.repository->top != project.path;
}

}  // namespace

CheckoutCopy::~CheckoutCopy() { best_effort(remove_tree(folder)); }

Result<> CheckoutCopy::put_in(const std::string& layer, const Identity& identity) const {
  return link_checkout(TRY(Folder::open(folder)), TRY(Folder::create(layer)), identity);
}

CheckoutPlace checkout_place(const std::optional<Repository>& repository) {
  if (repository) return {kGitLayer, "", repository->own_folder};
  return {kProjectLayer, ".git", ""};
}

Result<std::shared_ptr<const CheckoutCopy>> CheckoutCopies::get(const ProjectView& project) {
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
  const std::scoped_lock lock(mutex_);
  for (const auto& [known, copy] : copies_) {
    if (known == cat(project.path, '\0', version)) return copy;
  }
  auto copy = TRY(copy_of(project, top, version));
  copies_.emplace_front(cat(project.path, '\0', version), copy);
  if (copies_.size() > kMostCopies) copies_.pop_back();
  return copy;
}

Result<std::shared_ptr<const CheckoutCopy>> CheckoutCopies::copy_of(const ProjectView& project,
                                                                    const Folder& top,
                                                                    std::string& version) {
  auto copy = std::make_shared<const CheckoutCopy>(host_.scratch.new_path(),
                                                   checkout_place(project.repository));
  const Folder folder = TRY(Folder::create(copy->folder));
  if (top) version = TRY(copy_checkout(top, copy->place, folder));
  if (!is_subfolder(project)) return copy;
  IndexOrder order{.layer = copy->folder,
                   .lower = project.frozen_git_layers,
                   .own_folder = copy->place.own_folder,
                   .shown = relative_to(project.path, project.repository->top)};
  if (top) order.lower = {project.repository->git_folder};
  TRY(ask_worker<Done>(host_, as_workload({order.lower, {order.layer}}, host_.identity), order));
  return copy;
}

}  // namespace sandboxd
