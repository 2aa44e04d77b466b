#include "daemon/checkout_follower.h"

#include "base/path.h"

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

// Those with an index of the workspace's, under a HEAD that still follows the host.
std::vector<CheckoutPlace> CheckoutFollower::unsettled_nested(const WorkspaceRecord& record,
                                                              const Baseline& baseline) const {
  const CheckoutPlace main = checkout_place(record.repository);
  std::vector<CheckoutPlace> places;
  for (const auto& [path, note] : baseline.notes) {
    if (!path.ends_with("/index") || !cat('/', path).contains("/.git/")) continue;
    const std::string own = parent_of(path);
    const bool is_linked = name_of(parent_of(own)) == "worktrees";
    const std::string git = is_linked ? parent_of(parent_of(own)) : own;
    places.push_back({kProjectLayer, git, relative_to(own, git)});
  }
  if (record.repository) add_submodules(upper_of(main), main.own_file("modules"), places);
  std::erase_if(places, [&](const CheckoutPlace& place) {
    return place == main || !own_version(place, false).empty() || own_version(place, true).empty();
  });
  return places;
}

CheckoutFollower::Step CheckoutFollower::next_step(
    const WorkspaceRecord& record, const Baseline& baseline,
    const std::optional<std::shared_ptr<const CheckoutCopy>>& current) {
  Step step{.nested = unsettled_nested(record, baseline)};
  std::string version;
  for (const CheckoutPlace& place : step.nested) version += own_version(place, true);
  if (std::exchange(nested_version_, version) == version) step.nested.clear();
  if (!current) return step;
  const CheckoutPlace main = checkout_place(record.repository);
  if (settled_ && settled_->current == *current &&
      (!*current || settled_->version == own_version(main, settled_->kept.is_own)))
    return step;
  step.main = main;
  step.current = *current;
  return step;
}

Result<bool> CheckoutFollower::take(const Step& step, const AskWorker& ask_worker) {
  CheckoutOrder order{.current = step.current ? step.current->folder : "", .nested = step.nested};
  const auto has_own_files = [&](const CheckoutPlace& place) {
    return !own_version(place, true).empty() ||
           upper_of(place).open_folder(join_path(place.git_folder, "refs/heads"));
  };
  if (step.main && has_own_files(*step.main)) order.main = step.main;
  const CheckoutKept kept =
      order.main || !order.nested.empty() ? TRY(ask_worker(order)) : CheckoutKept{};
  if (!step.main) return false;
  const Folder layer = TRY(Folder::create(folder_.checkout(step.main->layer)));
  // One that was its own before it had a copy gets one too, to be compared with from now on.
  if (!kept.is_own || layer.readable_names().empty()) {
    TRY(link_checkout(step.current ? TRY(Folder::open(step.current->folder)) : Folder(), layer,
                      host_.identity));
  }
  const bool was_behind = settled_ && settled_->kept.host_has_moved;
  settled_ = {step.current, kept, own_version(*step.main, kept.is_own)};
  return kept.host_has_moved && !was_behind;
}

}  // namespace sandboxd
