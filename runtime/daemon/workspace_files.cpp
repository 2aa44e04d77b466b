#include "base/path.h"
#include "daemon/log.h"
#include "daemon/workspace.h"
#include "workspace/repository.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostShadowed = 50;

Result<std::vector<std::string>> within_project(const std::vector<std::string>& paths,
                                                const std::string& project) {
  std::vector<std::string> relative;
  for (const std::string& path : paths) {
    const std::string absolute = absolute_path(path, project);
    if (!is_within(absolute, project))
      return invalid(cat("'", path, "' is outside the project, ", project));
    relative.push_back(relative_to(absolute, project));
  }
  return relative;
}

// A repository counts as one path.
std::vector<std::string> summed_up(const std::vector<std::string>& paths) {
  std::vector<std::string> list;
  for (const std::string& path : paths) {
    const std::size_t git = cat('/', path).find("/.git/");
    std::string shown = git == std::string::npos ? path : path.substr(0, git + 4);
    if (list.size() < kMostShadowed && (list.empty() || list.back() != shown))
      list.push_back(std::move(shown));
  }
  return list;
}

Failure no_snapshot(const std::string& workspace_id, const std::string& name) {
  return fail(ErrorKind::not_found, cat(workspace_id, " has no snapshot called '", name, "'"),
              "list the snapshots to see them");
}

std::string next_free_name(const std::vector<SnapshotInfo>& snapshots) {
  std::uint64_t last = 0;
  for (const SnapshotInfo& snapshot : snapshots)
    last = std::max<std::uint64_t>(last, parse_number<std::uint32_t>(snapshot.name).value_or(0));
  return cat(last + 1);
}

}  // namespace

Stack Workspace::stack(const Policy& policy) const { return stack_of(host_, record_, policy); }

Walls Workspace::walls(const Stack& files, bool writes_source) const {
  Walls walls = as_workload(walls_for_reading(files), host_.identity);
  walls.writable = {folder_.path};
  if (!writes_source) return walls;
  walls.writable.push_back(record_.source);
  if (record_.repository) walls.writable.push_back(record_.repository->git_folder);
  // What root applies belongs to the project's owner.
  if (struct stat status{}; walls.uid && stat(record_.source.c_str(), &status) == 0) {
    walls.uid = status.st_uid;
    walls.gid = status.st_gid;
  }
  return walls;
}

Result<> Workspace::keep_up(Upkeep task, const std::string& name, const Observer& observer) {
  const UpkeepOrder order{stack(caller_.policy), task, name};
  Walls allowed = walls(order.stack, task == Upkeep::recover);
  if (task == Upkeep::fork) allowed.writable = {name};
  if (sandbox_ && (task == Upkeep::prune || task == Upkeep::recover))
    sandbox_->note_changed_layers();
  TRY(ask_worker<Done>(host_, allowed, order, observer));
  return {};
}

void Workspace::reload_baseline() {
  baseline_ = Baseline::load(folder_, record_);
  next_look_ = {};
}

void Workspace::save_baseline() {
  if (!baseline_is_unsaved_) return;
  const Result<> saved = baseline_->save(folder_.baseline());
  log_if_failed(saved);
  baseline_is_unsaved_ = !saved;
}

bool Workspace::look_at_source(bool always) {
  const Clock::time_point start = Clock::now();
  if (!record_.follows_source() || (!always && start < next_look_)) return false;
  if (!baseline_) reload_baseline();
  const auto upper = Folder::open(folder_.upper());
  const auto source = Folder::open_without_links(record_.source);
  if (!source) return false;
  if (!upper) return upper.error().error_number == ENOENT;
  const Baseline::Look look = baseline_->look(*upper, *source, outdated_);
  baseline_is_unsaved_ = baseline_is_unsaved_ || look.altered;
  deleted_without_whiteout_ = look.deleted;
  // What is written next comes from a command that still runs, and may rest on what it read then.
  std::erase_if(leases_, [](const Lease& lease) { return lease.holder.expired(); });
  if (!leases_.empty() &&
      std::exchange(baseline_->looked, leases_.back().source_time) != baseline_->looked)
    baseline_is_unsaved_ = true;
  save_baseline();
  std::vector<std::string> shadowed = summed_up(look.shadowed);
  // The workspace may have done no more than touch the new ones.
  if (shadowed != shadowed_ && !shadowed.empty()) baseline_->prune_due = true;
  shadowed_ = std::move(shadowed);
  const Clock::duration took = Clock::now() - start;
  next_look_ = took < Millis(20) ? Clock::time_point() : start + (took * 10);
  return true;
}

void Workspace::follow_source(const SandboxSpec& spec, std::int64_t source_time) {
  // The user's edits since the last command are no conflict with the next, once all is noted.
  const bool source_has_changed =
      baseline_ && baseline_->looked != source_time && spec.survey && spec.survey->edition();
  const bool has_looked = look_at_source(!outdated_.empty() || source_has_changed);
  outdated_.clear();
  follow_checkouts(&spec);
  prune_if_due();
  if (!has_looked || baseline_->looked == source_time) return;
  baseline_->looked = source_time;
  baseline_is_unsaved_ = true;
  save_baseline();
}

// `next` is for the command that is about to start, if one is.
void Workspace::follow_checkouts(const SandboxSpec* next) {
  if (!record_.is_live()) {
    if (next != nullptr && next->checkout && !sandbox_)
      log_if_failed(next->checkout->put_in(folder_.checkout(kGitLayer), host_.identity));
    return;
  }
  if (!baseline_ || (next != nullptr && next->view.project().source.empty())) return;
  const auto step = checkouts_.next_step(
      record_, *baseline_, next != nullptr ? std::optional(next->checkout) : std::nullopt);
  if (step.empty()) return;
  const auto take_step = [&]() -> Result<> {
    const bool runs = sandbox_ && sandbox_->alive();
    const Sandbox::Paused paused = runs && !is_at_rest() ? TRY(sandbox_->pause()) : nullptr;
    if (sandbox_) sandbox_->note_changed_layers();
    const bool fell_behind = TRY(checkouts_.take(step, [&](CheckoutOrder order) {
      order.stack = stack(caller_.policy);
      order.since = baseline_->looked;
      Walls allowed = walls(order.stack, false);
      if (!order.current.empty()) allowed.readable.push_back(order.current);
      return ask_worker<CheckoutKept>(host_, allowed, order);
    }));
    if (fell_behind) {
      git_warnings_.emplace_back(
          "git here has work of its own, so the user's later commits show as unstaged changes; "
          "git stash, restore and clean would undo them, and commit -a would take them in");
    }
    return paused ? sandbox_->remount(paused) : Result<>();
  };
  if (const auto taken = take_step(); !taken)
    git_warnings_.push_back("git here may not be as it is on the host: " + taken.error().message);
  look_at_source(true);
}

Result<Changes> Workspace::end_first_run(const Policy& policy) {
  const Lock lock(mutex_);
  if (removed_) return Changes{};
  set_sandbox(nullptr);
  look_at_source(true);
  follow_checkouts(nullptr);
  const ReviewOrder order{.stack = stack(policy), .with_digest = false};
  return ask_worker<Changes>(host_, walls_for_reading(order.stack), order);
}

Result<> Workspace::refresh(const SandboxSpec& spec) {
  const auto edition = spec.survey ? spec.survey->edition() : std::nullopt;
  TRY(sandbox_->refresh(spec, is_at_rest()));
  if (!record_.is_live() || record_.source.empty() || is_at_rest() ||
      (edition && edition == edition_with_none_outdated_))
    return {};
  const Folder upper = Folder::open(folder_.upper()).value_or(Folder());
  const Folder source = Folder::open(record_.source).value_or(Folder());
  const auto status_in = [](const Folder& top, const std::string& path) {
    return top.open_folder(parent_of(path)).value_or(Folder()).status(name_of(path));
  };
  for (const auto& [path, held] : sandbox_->held_project_files()) {
    if (!S_ISREG(held.st_mode) || status_in(upper, path)) continue;
    const auto real = status_in(source, path);
    if (!real || real->st_size != held.st_size ||
        nanoseconds_of(real->st_mtim) != nanoseconds_of(held.st_mtim))
      outdated_.insert(path);
  }
  if (outdated_.empty()) edition_with_none_outdated_ = edition;
  return {};
}

void Workspace::prune_if_due() {
  if (!baseline_ || !baseline_->prune_due || busy()) return;
  const auto paused = hold_still();
  // What a service writes to a file after it is pruned would be lost.
  if (!paused || (services_.any_running() && !sandbox_->held_project_files().empty())) return;
  (*paused)->keep_whiteouts();
  // First, since what is pruned must not pass for deleted.
  for (auto& [path, note] : baseline_->notes) note.applied = false;
  look_at_source(true);
  baseline_is_unsaved_ = true;
  save_baseline();
  if (baseline_is_unsaved_) return;
  log_if_failed(keep_up(Upkeep::prune, "", {}));
  look_at_source(true);
  baseline_->prune_due = false;
  baseline_is_unsaved_ = true;
  save_baseline();
}

Result<std::unique_ptr<StillWorkspace>> Workspace::hold_still() {
  Sandbox::Paused paused =
      !is_at_rest() && sandbox_->alive() ? TRY(sandbox_->pause()) : Sandbox::Paused();
  if (!look_at_source(true)) deleted_without_whiteout_.clear();
  return std::make_unique<StillWorkspace>(std::move(paused),
                                          Folder::open(folder_.upper()).value_or(Folder()),
                                          deleted_without_whiteout_);
}

Result<Changes> Workspace::review(const ChangesRequest& request, int patch,
                                  const Observer& observer) {
  host_.reserve.release_if_disk_is_full();
  const Lock lock = TRY(begin_use());
  const ReviewOrder order{.stack = stack(request.policy),
                          .paths = TRY(within_project(request.paths, info().sandbox_path)),
                          .with_digest = request.since.empty(),
                          .since = request.since,
                          .patch_prefix = patch < 0 || record_.source.empty()
                                              ? ""
                                              : place_in_work_tree(record_.source)};
  if (!request.since.empty() &&
      std::ranges::count(folder_.list_snapshots(), request.since, &SnapshotInfo::name) == 0)
    return no_snapshot(id_, request.since);
  const auto paused = TRY(hold_still());
  Changes changes = TRY(ask_worker<Changes>(host_, walls_for_reading(order.stack), order, observer,
                                            std::span(&patch, patch < 0 ? 0 : 1)));
  changes.follows_source = record_.follows_source();
  std::ranges::move(warnings(), std::back_inserter(changes.warnings));
  return changes;
}

Result<Applied> Workspace::apply(const ApplyRequest& request, const Observer& observer) {
  host_.reserve.release_if_disk_is_full();
  const Lock lock = TRY(begin_use());
  if (record_.source.empty())
    return invalid(id_ + " has no source to apply to",
                   cat("copy files out with sandbox-ctl cp ", id_, ":PATH DEST"));
  TRY(check_source());
  ApplyOrder order{stack(request.policy), request};
  order.request.paths = TRY(within_project(request.paths, record_.source));
  auto paused = TRY(hold_still());
  applying_ = true;
  auto applied = ask_worker<Applied>(host_, walls(order.stack, true), order, observer);
  log_if_failed(recover_locked());
  applying_ = false;
  if (baseline_) reload_baseline();
  if (applied) {
    std::ranges::move(warnings(), std::back_inserter(applied->warnings));
    const std::scoped_lock told(record_mutex_);
    if (applied->conflicts.empty() || request.force) warnings_.clear();
  }
  paused.reset();
  prune_if_due();
  return applied;
}

Result<> Workspace::recover() {
  const Lock lock(mutex_);
  return recover_locked();
}

Result<> Workspace::recover_locked() {
  if (!path_exists(folder_.apply_journal()) || !path_exists(record_.source)) return {};
  const Observer observer{.on_notice = [this](const Notice& notice) {
    journal({.type = "apply", .summary = notice.text});
    add_warning(notice.text);
  }};
  auto recovered =
      in_context(keep_up(Upkeep::recover, "", observer), "an apply of ", id_, " was cut short");
  if (!recovered && recovered.error().remedy.empty()) {
    recovered.error().remedy = cat("mend that and try again, or delete ", folder_.apply_journal(),
                                   " to leave it half done");
  }
  journal({.type = "apply",
           .summary = recovered ? "finished or rolled back an apply that was cut short"
                                : recovered.error().message,
           .success = recovered.has_value()});
  return recovered;
}

Result<Snapshots> Workspace::manage_snapshot(const SnapshotRequest& request,
                                             const Observer& observer) {
  const Lock lock = TRY(begin_use());
  const std::vector<SnapshotInfo> before = folder_.list_snapshots();
  if (request.action == SnapshotAction::list) return Snapshots{.all = before};
  const bool creates = request.action == SnapshotAction::create;
  const std::string name = creates && request.name.empty() ? next_free_name(before) : request.name;
  if (name.empty())
    return invalid("the snapshot's name is missing", "list the snapshots to see them");
  TRY(check_name(name));
  if (const bool exists = std::ranges::count(before, name, &SnapshotInfo::name) > 0;
      exists == creates) {
    return exists
               ? fail(ErrorKind::conflict, cat(id_, " has a snapshot called '", name, "' already"),
                      "choose another name, or delete that one")
               : no_snapshot(id_, name);
  }

  if (creates) {
    const auto paused = TRY(hold_still());
    TRY(keep_up(Upkeep::snapshot, name, observer));
  } else if (request.action == SnapshotAction::restore) {
    stop_locked();
    const auto restored = keep_up(Upkeep::restore, name, observer);
    baseline_.reset();
    baseline_is_unsaved_ = false;
    checkouts_.forget();
    TRY(restored);
  } else {
    TRY(keep_up(Upkeep::drop_snapshot, name, observer));
  }
  const std::uint64_t size = measure_whole_tree(TRY(Folder::open(folder_.path))).bytes;
  const std::scoped_lock writing(record_mutex_);
  measured_bytes_ = record_.bytes = size;
  unsaved_ = true;
  return Snapshots{.name = name, .all = folder_.list_snapshots()};
}

Result<> Workspace::copy_to(const WorkspaceFolder& fork, const Observer& observer) {
  const Lock lock = TRY(begin_use());
  const auto paused = TRY(hold_still());
  return keep_up(Upkeep::fork, fork.path, observer);
}

}  // namespace sandboxd
