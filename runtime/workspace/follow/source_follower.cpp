#include "workspace/follow/source_follower.h"

#include "telemetry/log.h"

namespace sandboxd {
namespace {

// The first few paths, with all of a repository's files as one.
std::vector<std::string> abridged(const std::vector<std::string>& paths) {
  constexpr std::size_t kMostShadowed = 50;
  std::vector<std::string> list;
  for (const std::string& path : paths) {
    const std::size_t git = cat('/', path).find("/.git/");
    std::string shown = git == std::string::npos ? path : path.substr(0, git + 4);
    if (list.size() < kMostShadowed && (list.empty() || list.back() != shown))
      list.push_back(std::move(shown));
  }
  return list;
}

}  // namespace

std::vector<std::string> SourceFollower::shadowed() const {
  const std::scoped_lock lock(shadowed_mutex_);
  return shadowed_;
}

void SourceFollower::reload_baseline() {
  baseline_ = Baseline::load(folder_, *state_.record());
  next_scan_ = {};
}

bool SourceFollower::save_baseline() {
  const Result<> saved = baseline_->save(folder_.baseline());
  log_if_failed(saved);
  baseline_is_unsaved_ = !saved;
  return saved.has_value();
}

bool SourceFollower::scan() {
  const Clock::time_point start = Clock::now();
  if (!state_.record()->follows_source()) return false;
  if (!baseline_) reload_baseline();
  const auto upper = Folder::open(folder_.upper());
  const auto source = Folder::open_without_links(state_.source());
  if (!source) return false;
  if (!upper) return upper.error().error_number == ENOENT;

  const Baseline::Scan found = baseline_->scan(*upper, *source, outdated_);
  deleted_without_whiteout_ = found.deleted;
  // What is written next comes from a command that still runs, and may rest on what it read then.
  const std::int64_t started = sandbox_.newest_source_time().value_or(baseline_->command_started);
  if (std::exchange(baseline_->command_started, started) != started || found.altered ||
      baseline_is_unsaved_)
    save_baseline();

  std::vector<std::string> paths = abridged(found.shadowed);
  // The workspace may have done no more than touch the new ones, and then pruning drops them.
  if (paths != shadowed() && !paths.empty()) baseline_->prune_due = true;
  const Clock::duration took = Clock::now() - start;
  next_scan_ = took < Millis(20) ? Clock::time_point() : start + (took * 10);
  const std::scoped_lock lock(shadowed_mutex_);
  shadowed_ = std::move(paths);
  return true;
}

void SourceFollower::before_command(const SandboxSpec& spec, std::int64_t source_time) {
  // Once all earlier writes are noted, the user's edits up to now are no conflict with later ones.
  const bool source_has_changed =
      baseline_ && baseline_->command_started != source_time && spec.source_generation();
  const bool has_scanned = !outdated_.empty() || source_has_changed ? scan() : scan_if_cheap();
  outdated_.clear();
  follow_checkouts(&spec);
  prune_if_due();
  if (has_scanned && std::exchange(baseline_->command_started, source_time) != source_time)
    save_baseline();
}

void SourceFollower::after_command() {
  if (scan_if_cheap()) follow_checkouts(nullptr);
}

void SourceFollower::after_first_run() {
  scan();
  follow_checkouts(nullptr);
}

void SourceFollower::after_apply() {
  // The worker has rewritten the file.
  if (baseline_) reload_baseline();
}

void SourceFollower::after_restore() {
  baseline_.reset();
  baseline_is_unsaved_ = false;
  next_scan_ = {};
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
      *record, *baseline_, next != nullptr ? std::optional(next->checkout) : std::nullopt);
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
  scan();
  if (!save_baseline()) return;
  log_if_failed(workers_.maintain(Maintenance::prune, "", {}));
  scan();
  baseline_->prune_due = false;
  save_baseline();
}

Result<std::unique_ptr<PausedWorkspace>> SourceFollower::pause() {
  Sandbox::Paused paused = TRY(sandbox_.pause());
  if (!scan()) deleted_without_whiteout_.clear();
  return std::make_unique<PausedWorkspace>(std::move(paused),
                                           Folder::open(folder_.upper()).value_or(Folder()),
                                           deleted_without_whiteout_);
}

}  // namespace sandboxd
