
#include "workspace/follow/checkout_follower.h"

#include "base/path.h"
#include "workspace/follow/checkout_copies.h"

namespace sandboxd {
namespace {

// A submodule's name may have slashes in it.
void add_submodules(const Folder& upper, const std::string& path,
                    std::vector<CheckoutPlace>& places) {
  constexpr std::size_t kLongestPath = 512;
  const auto folder = upper.open_folder(path);
  if (!folder || path.size() > kLongestPath) return;
  if (folder->status("index")) places.push_back({kGitLayer, path, ""});
  for (const std::string& name : folder->readable_names()) {
    if (name != "objects" && name != "refs" && name != "logs")
      add_submodules(upper, join_path(path, name), places);
  }
}

}  // namespace

Folder CheckoutFollower::upper_of(const CheckoutPlace& place) const {
  return Folder::open(join_path(folder_.changes(), place.layer)).value_or(Folder());
}

std::string CheckoutFollower::own_version(const CheckoutPlace& place, bool with_index) const {
  const auto own = upper_of(place).open_folder(place.own_file(""));
  if (!own) return "";
  return cat(version_of_file(*own, "HEAD"), with_index ? version_of_file(*own, "index") : "",
             with_index ? version_of_file(*own, "index.lock") : "");
}

std::string CheckoutFollower::version_of_objects(const CheckoutPlace& place) const {
  return version_of_file(
      upper_of(place).open_folder(join_path(place.git_folder, "objects")).value_or(Folder()),
      "pack");
}

// The nested repositories whose index the workspace has changed, while their HEAD follows the host.
std::vector<CheckoutPlace> CheckoutFollower::unsettled_nested(const WorkspaceRecord& record,
                                                              const Baseline& baseline,
                                                              const Baseline::Scan& found) const {
  const CheckoutPlace main = checkout_place(record.repository);
  std::vector<CheckoutPlace> places;
  for (const std::string& top : found.git_folders) {
    for (const auto& [path, note] : beneath(baseline.notes, top)) {
      if (!path.ends_with("/index")) continue;
      const std::string own = parent_of(path);
      const bool is_linked = name_of(parent_of(own)) == "worktrees";
      const std::string git = is_linked ? parent_of(parent_of(own)) : own;
      places.push_back({kProjectLayer, git, relative_to(own, git)});
    }
  }
  if (record.repository) add_submodules(upper_of(main), main.own_file("modules"), places);
  std::erase_if(places, [&](const CheckoutPlace& place) {
    return place == main || !own_version(place, false).empty() || own_version(place, true).empty();
  });
  return places;
}

CheckoutFollower::Step CheckoutFollower::next_step(
    const WorkspaceRecord& record, const Baseline& baseline, const Baseline::Scan& found,
    const std::optional<std::shared_ptr<const LayerTemplate>>& current) {
  Step step{.nested = unsettled_nested(record, baseline, found)};
  std::string version;
  for (const CheckoutPlace& place : step.nested) version += own_version(place, true);
  if (std::exchange(nested_version_, version) == version) step.nested.clear();
  if (!current) return step;
  const CheckoutPlace main = checkout_place(record.repository);
  if (settled_ && settled_->current == *current &&
      (!*current ||
       settled_->version == own_version(main, settled_->kept.is_own) + version_of_objects(main)))
    return step;
  step.main = main;
  step.current = *current;
  return step;
}

Result<bool> CheckoutFollower::take(const Step& step, const AskWorker& ask_worker) {
  CheckoutParams params{.current = step.current ? step.current->folder : "", .nested = step.nested};
  const auto has_own_files = [&](const CheckoutPlace& place) {
    return !own_version(place, true).empty() || !version_of_objects(place).empty() ||
           upper_of(place).open_folder(join_path(place.git_folder, "refs/heads"));
  };
  if (step.main && has_own_files(*step.main)) params.main = step.main;
  const CheckoutOwnership kept =
      params.main || !params.nested.empty() ? TRY(ask_worker(params)) : CheckoutOwnership{};
  if (!step.main) return false;
  const std::string layer = folder_.checkout(step.main->layer);
  // A checkout that had work before it had a copy gets one too, to be compared with from now on.
  if (!kept.is_own || TRY(Folder::create(layer)).readable_names().empty())
    TRY(fill_layer(layer, step.current.get(), identity_));
  const bool was_behind = settled_ && settled_->kept.host_has_moved;
  settled_ = {step.current, kept,
              own_version(*step.main, kept.is_own) + version_of_objects(*step.main)};
  return kept.host_has_moved && !was_behind;
}

}  // namespace sandboxd
