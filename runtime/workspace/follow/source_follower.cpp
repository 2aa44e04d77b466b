#include "workspace/follow/source_follower.h"

#include "telemetry/log.h"
#include "workspace/layers/merge_bases.h"

namespace sandboxd {
namespace {

// Both sides write these as they work, and neither depends on the other's.
bool is_bookkeeping(std::string_view in_git) {
  return in_git.starts_with("logs/") || in_git.starts_with("objects/") ||
         in_git == "COMMIT_EDITMSG" || in_git == "ORIG_HEAD" || in_git == "FETCH_HEAD";
}

// The first few paths, with all of a repository's files as one.
std::vector<std::string> abridged(const std::set<std::string>& paths) {
  constexpr std::size_t kMostShadowed = 50;
  std::vector<std::string> list;
  for (const std::string& path : paths) {
    const std::size_t git = cat('/', path).find("/.git/");
    if (git != std::string::npos && is_bookkeeping(std::string_view(path).substr(git + 5)))
      continue;
    std::string shown = git == std::string::npos ? path : path.substr(0, git + 4);
    if (list.size() < kMostShadowed && (list.empty() || list.back() != shown))
      list.push_back(std::move(shown));
  }
  return list;
}

}  // namespace

BothChanged SourceFollower::take_both_changed() {
  const std::scoped_lock lock(both_changed_mutex_);
  return {both_changed_.shadowed, std::exchange(both_changed_.merged, {})};
}

void SourceFollower::reload_baseline() {
  baseline_ = Baseline::load(folder_, *state_.record());
  read_ = {};
  next_scan_ = {};
}

bool SourceFollower::save_baseline() {
  const Result<> saved = baseline_->save_changes(folder_.baseline());
  log_if_failed(saved);
  baseline_is_unsaved_ = !saved;
  return saved.has_value();
}

ChangedPaths SourceFollower::take_changes() {
  const auto watcher = sandbox_ ? sandbox_->spec().watcher : nullptr;
  if (!watcher) return ChangedPaths::everything();
  if (read_.watcher.lock() != watcher) read_ = {.watcher = watcher, .edits = watcher->edit_count()};
  ChangedPaths changed = sandbox_->changes().since(read_.workspace).in(kProjectLayer);
  // An edit in a .git folder is not listed, and shows only in the generation.
  const std::optional<std::uint64_t> generation = watcher->current_generation();
  const SourceWatcher::Edits edits = watcher->edits_since(read_.edits);
  const std::optional<std::uint64_t> before = std::exchange(read_.generation, generation);
  if (!before || !generation || edits.is_incomplete) return ChangedPaths::everything();
  for (const SourceEdit& edit : edits.list) changed.add(edit.path);
  if (generation != before) {
    for (const std::string& path : found_.git_folders) changed.add(path);
  }
  // A write to one of these must not go unseen, even through a mapping.
  for (const std::string& path : baseline_->rebased) changed.add(path, false);
  return changed;
}

bool SourceFollower::scan() {
  const Clock::time_point start = Clock::now();
  owes_a_scan_ = false;
  if (!state_.record()->follows_source()) return false;
  if (!baseline_) reload_baseline();
  const auto upper = Folder::open(folder_.upper());
  const auto source = Folder::open_without_links(state_.source());
  if (!source) return false;
  if (!upper) return upper.error().error_number == ENOENT;

  const std::int64_t now = coarse_file_time();
  Baseline::ScanParams params{outdated_, scanned_at_, take_changes(), std::move(found_)};
  if (params.changed.is_tree()) scanned_at_ = now;
  found_ = baseline_->scan(*upper, *source, std::move(params));
  MergeBases(folder_).keep(*baseline_, std::exchange(found_.written, {}), *upper, *source);
  // What is written next comes from a command that still runs, and may rest on what it read then.
  const std::int64_t started = sandbox_.newest_source_time().value_or(baseline_->command_started);
  if (std::exchange(baseline_->command_started, started) != started || found_.altered ||
      baseline_is_unsaved_)
    save_baseline();

  std::vector<std::string> paths = abridged(found_.shadowed);
  const Clock::duration took = Clock::now() - start;
  next_scan_ = took < Millis(20) ? Clock::time_point() : start + (took * 10);
  next_idle_scan_ = start + (took * 100);
  const std::scoped_lock lock(both_changed_mutex_);
  // The workspace may have done no more than touch the new ones, and then pruning drops them.
  if (paths != both_changed_.shadowed && !paths.empty()) baseline_->prune_due = true;
  both_changed_.shadowed = std::move(paths);
  return true;
}

void SourceFollower::before_command(const SandboxSpec& spec, std::int64_t source_time) {
  // Once all earlier writes are noted, the user's edits up to now are no conflict with later ones.
  const bool source_has_changed =
      baseline_ && baseline_->command_started != source_time && spec.source_generation();
  const bool has_edits =
      sandbox_ &&
      (sandbox_.is_at_rest() ? sandbox_->running_view().skip_edits(sandbox_->spec().edit_count())
                             : sandbox_->running_view().show_edits());
  const bool has_scanned =
      !outdated_.empty() || source_has_changed || has_edits || !sandbox_ ? scan() : scan_if_cheap();
  outdated_.clear();
  follow_files();
  follow_checkouts(&spec);
  prune_if_due();
  if (!has_scanned) return;
  const bool has_settled = baseline_->settle(std::exchange(found_.replaced_folders, {}));
  if (std::exchange(baseline_->command_started, source_time) != source_time || has_settled)
    save_baseline();
}

void SourceFollower::after_command() {
  // However long it takes: a write that is not noted before the user's next edit has no base.
  if (!scan()) return;
  follow_files();
  follow_checkouts(nullptr);
}

void SourceFollower::while_running() {
  owes_a_scan_ = true;
  if (sandbox_->running_view().show_edits() || sandbox_->running_view().needs_worker()) {
    scan_if_cheap();
    follow_files();
  } else if (Clock::now() >= next_idle_scan_) {
    // A write gets its base only if it is noted before the host changes the same file.
    scan();
  }
}

void SourceFollower::catch_up() {
  if (sandbox_ && sandbox_.busy()) sandbox_->running_view().show_edits();
  // What a person reviews or applies rests on no event.
  read_ = {};
  if (scan()) follow_files();
}

void SourceFollower::follow_files() {
  std::vector<SourceEdit> edits =
      sandbox_ ? sandbox_->running_view().take_for_worker() : std::vector<SourceEdit>{};
  if (edits.empty() && (found_.behind.empty() || found_.behind == followed_)) return;
  const auto paused = pause();
  const auto behind = std::views::keys(found_.behind);
  const auto followed = paused ? update({.stack = workers_.stack(sandbox_.caller().policy),
                                         .edits = std::move(edits),
                                         .behind = {behind.begin(), behind.end()}},
                                        **paused)
                               : fail(paused.error());
  followed_.clear();
  if (followed && !followed->is_unfinished) followed_ = found_.behind;
  if (!followed) {
    const std::string text =
        "some of the host's edits may not show: " + followed.error().describe();
    if (std::ranges::count(warnings_, text) == 0) warnings_.push_back(text);
    return;
  }
  const std::scoped_lock lock(both_changed_mutex_);
  std::set<std::string> merged(followed->merged.begin(), followed->merged.end());
  merged.insert(both_changed_.merged.begin(), both_changed_.merged.end());
  both_changed_.merged = abridged(merged);
}

Result<Updated> SourceFollower::update(UpdateParams params, const PausedWorkspace& paused) {
  // The worker goes by the stored baseline.
  if (baseline_is_unsaved_)
    return fail(ErrorKind::resource_limit, "the state's disk is full",
                "make room there, as with sandbox-ctl rm");
  const auto stored = [&] {
    return version_of_file(Folder::open(folder_.changes()).value_or(Folder()),
                           name_of(folder_.baseline()));
  };
  const std::string before = stored();
  // The notes for an undo describe the source as it is about to be.
  const bool scans = params.task != UpdateParams::Task::prepare_undo;
  auto updated = workers_.update(std::move(params), paused);
  if (baseline_ && stored() != before) {
    const bool prune_due = baseline_->prune_due;
    reload_baseline();
    baseline_->prune_due = baseline_->prune_due || prune_due;
    MergeBases(folder_).remove_unused(*baseline_);
  }
  if (scans) scan();
  return updated;
}

void SourceFollower::after_first_run() {
  scan();
  follow_checkouts(nullptr);
}

void SourceFollower::after_apply(const PausedWorkspace& paused) {
  if (!baseline_) return;
  const Baseline before = std::move(*baseline_);
  // The worker has rewritten the file.
  reload_baseline();
  const auto project = paused.processes() ? sandbox_->layers().open_project() : Folder();
  if (!project || !*project) return;
  const bool has_watches = !sandbox_->running_view().watched_inodes(*project).empty();
  const HeldFiles held = sandbox_->held_project_files();
  const Folder upper = Folder::open(folder_.upper()).value_or(Folder());
  for (const auto& [path, old] : before.notes) {
    const auto note = baseline_->notes.find(path);
    if (S_ISDIR(old.mode) || note == baseline_->notes.end() || !note->second.applied) continue;
    const auto folder = upper.open_folder(path);
    if (!folder) continue;
    log_if_failed(make_following(*folder, path));
    // While it is in use, the overlay cannot merge it with the source's new folder. And if it did,
    // the folder would get another inode, and lose its inotify watches.
    const bool is_in_use =
        std::ranges::any_of(held, [&](const auto& file) { return is_within(file.first, path); });
    if (has_watches || is_in_use) log_if_failed(make_opaque(*folder));
  }
  // A replaced folder hides nothing at this moment, and so can be marked as following.
  scan();
}

void SourceFollower::after_undo() {
  if (!baseline_) return;
  reload_baseline();
  // The source has the bases of the workspace's files again.
  scanned_at_ = 0;
  scan();
}

void SourceFollower::after_restore() {
  baseline_.reset();
  baseline_is_unsaved_ = false;
  next_scan_ = {};
  scanned_at_ = 0;
  found_ = {};
  followed_.clear();
  checkouts_.forget();
}

void SourceFollower::follow_checkouts(const SandboxSpec* next) {
  const auto record = state_.record();
  if (!record->is_live()) {
    if (next != nullptr && next->checkout && !sandbox_)
      log_if_failed(fill_layer(folder_.checkout(kGitLayer), next->checkout.get(), identity_));
    return;
  }
  if (!baseline_ || (next != nullptr && next->view.project().source.empty())) return;
  const auto step = checkouts_.next_step(
      *record, *baseline_, found_, next != nullptr ? std::optional(next->checkout) : std::nullopt);
  if (step.empty()) return;

  const auto take_step = [&]() -> Result<> {
    const Sandbox::Paused paused = TRY(sandbox_.pause());
    sandbox_.note_changed_layers();
    const bool fell_behind = TRY(checkouts_.take(step, [&](CheckoutParams params) {
      params.since = baseline_->command_started;
      return workers_.reconcile_checkouts(std::move(params));
    }));
    if (fell_behind) {
      warnings_.emplace_back(
          "git here has work of its own, so the user's later commits show as unstaged changes; "
          "git stash, restore and clean would undo them, and commit -a would take them in");
    }
    return paused ? sandbox_->remount(paused) : Result<>();
  };
  if (const auto taken = take_step(); !taken)
    warnings_.push_back("git here may not be as it is on the host: " + taken.error().message);
  scan();
}

Result<> SourceFollower::refresh(const SandboxSpec& spec) {
  const auto generation = spec.source_generation();
  TRY(sandbox_->refresh(spec, sandbox_.is_at_rest()));
  if (!state_.record()->follows_source() || sandbox_.is_at_rest() ||
      (generation && generation == generation_with_none_outdated_))
    return {};

  const Folder upper = Folder::open(folder_.upper()).value_or(Folder());
  const Folder source = Folder::open(state_.source()).value_or(Folder());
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
  if (outdated_.empty()) generation_with_none_outdated_ = generation;
  return {};
}

void SourceFollower::prune_if_due() {
  if (!baseline_ || !baseline_->prune_due || sandbox_.busy()) return;
  // The services' lock comes before that of a pause.
  const bool has_services = sandbox_.services().any_running();
  const auto paused = pause();
  // What a service writes to a file after it is pruned would be lost.
  if (!paused || (has_services && !sandbox_->held_project_files().empty())) return;
  (*paused)->keep_whiteouts();
  // The notes are saved first, since what is pruned must not pass for deleted after a crash.
  for (auto& [path, note] : baseline_->notes) note.applied = false;
  baseline_->stored = {};
  read_ = {};
  scan();
  if (!save_baseline()) return;
  log_if_failed(workers_.maintain(Maintenance::prune, "", {}));
  // The overlay holds the pruned files, and freeing many would fall to the next command.
  if (sandbox_ && sandbox_->alive()) log_if_failed(sandbox_->remount((*paused)->processes()));
  scan();
  MergeBases(folder_).remove_unused(*baseline_);
  baseline_->prune_due = false;
  save_baseline();
}

Result<std::unique_ptr<PausedWorkspace>> SourceFollower::pause() {
  Sandbox::Paused paused = TRY(sandbox_.pause());
  if (!scan()) found_.deleted.clear();
  return std::make_unique<PausedWorkspace>(
      std::move(paused), Folder::open(folder_.upper()).value_or(Folder()), found_.deleted);
}

}  // namespace sandboxd
