#include "daemon/workspace.h"

#include <set>

#include "base/path.h"
#include "daemon/audit.h"
#include "daemon/log.h"

namespace sandboxd {
namespace {

constexpr std::int64_t kSaveIntervalMilliseconds = 60'000;

std::set<std::string> targets_of(const View& view) {
  std::set<std::string> targets;
  for (const Mount& mount : view.mounts) targets.insert(mount.target);
  return targets;
}

void add_missing(std::vector<std::string>& list, const std::vector<std::string>& more) {
  for (const std::string& entry : more) {
    if (std::ranges::count(list, entry) == 0) list.push_back(entry);
  }
}

}  // namespace

Workspace::Workspace(Host& host, SandboxPlanner& planner, WorkspaceRecord record,
                     std::shared_ptr<Sandbox> first_run)
    : host_(host),
      planner_(planner),
      id_(record.id),
      folder_(host.store.folder_of(id_)),
      record_(std::move(record)),
      last_saved_(record_.last_used) {
  if (!first_run) return;
  in_first_run_ = true;
  set_sandbox(std::move(first_run));
  leases_.push_back({sandbox_, record_.source_time.value_or(0)});
}

void Workspace::set_sandbox(std::shared_ptr<Sandbox> sandbox) {
  sandbox_ = std::move(sandbox);
  leases_.clear();
  running_ = sandbox_ != nullptr;
  const std::scoped_lock lock(record_mutex_);
  running_sandbox_ = sandbox_;
}

std::shared_ptr<Sandbox> Workspace::running_sandbox() const {
  const std::scoped_lock lock(record_mutex_);
  return running_sandbox_.lock();
}

WorkspaceRecord Workspace::record() const {
  const std::scoped_lock lock(record_mutex_);
  return record_;
}

WorkspaceInfo Workspace::info() const {
  const WorkspaceRecord now = record();
  WorkspaceInfo info{.id = id_,
                     .owner = now.owner,
                     .source = now.source,
                     .sandbox_path = now.source.empty() ? kEmptyProject : now.source,
                     .live = now.is_live(),
                     .running = running(),
                     .damaged = now.is_damaged(),
                     .bytes = running() ? measured_bytes_.load() : now.bytes,
                     .created = now.created,
                     .last_used = now.last_used};
  if (now.lifetime) info.expires = now.last_used + now.lifetime->count();
  if (now.maybe_incomplete)
    info.warnings.push_back(cat("the machine stopped before the files of ", id_,
                                " were known to be on disk, so they may be incomplete"));
  return info;
}

std::vector<std::string> Workspace::warnings() const {
  std::vector<std::string> all = info().warnings;
  if (const auto source = check_source(); !source) all.push_back(source.error().describe());
  if (!applying_ && path_exists(folder_.apply_journal()))
    all.push_back(
        cat("an apply of ", id_, " was cut short; the next one first finishes or undoes it"));
  const std::scoped_lock lock(record_mutex_);
  std::ranges::copy(warnings_, std::back_inserter(all));
  return all;
}

void Workspace::add_warning(std::string text) {
  const std::scoped_lock lock(record_mutex_);
  warnings_.push_back(std::move(text));
}

Result<> Workspace::check_source() const {
  const WorkspaceRecord now = record();
  const bool needs_repository = now.repository && now.is_live();
  for (const std::string& path : {now.source, needs_repository ? now.repository->git_folder : ""}) {
    if (const auto folder = path.empty() ? Folder() : Folder::open_without_links(path); !folder) {
      return fail(
          folder.error()
              .while_doing(cat("the source of ", id_, " is gone"))
              .with_remedy(cat("put the folder back, or copy the files out with sandbox-ctl cp ",
                               id_, ":. DEST")));
    }
  }
  return {};
}

bool Workspace::has_expired() const {
  if (in_first_run_) return false;
  const auto expires = info().expires;
  return expires && *expires <= unix_milliseconds();
}

std::uint64_t Workspace::bytes() {
  const auto folder = running() ? Folder::open(folder_.path) : invalid("");
  return measured_bytes_ = folder ? measure_whole_tree(*folder).bytes : record().bytes;
}

std::uint64_t Workspace::memory_in_use() const {
  const Lock lock(mutex_, std::try_to_lock);
  if (lock) last_memory_ = sandbox_ ? sandbox_->watchdog().exact_memory() : 0;
  return last_memory_;
}

void Workspace::note_visit(const std::string& key_name) {
  const std::scoped_lock lock(record_mutex_);
  visitors_.insert(key_name);
}

bool Workspace::was_visited_by(const std::string& key_name) const {
  const std::scoped_lock lock(record_mutex_);
  return visitors_.contains(key_name);
}

void Workspace::journal(Event event, const std::string& actor) const {
  const std::scoped_lock lock(record_mutex_);
  if (!actor.empty() && actor != record_.owner) name_actor(event, actor);
  event.workspace_id = id_;
  event.source = record_.source;
  host_.journal.record(record_.owner, std::move(event));
}

void Workspace::update_record(const std::function<void(WorkspaceRecord&)>& change) {
  WorkspaceRecord changed = record_;
  change(changed);
  if (!unsaved_ && changed == record_) return;
  const Result<> saved = host_.store.save(changed);
  log_if_failed(saved);
  unsaved_ = !saved;
  last_saved_ = changed.last_used;
  const std::scoped_lock lock(record_mutex_);
  record_ = std::move(changed);
}

Result<Workspace::Lock> Workspace::begin_use() {
  Lock lock(mutex_);
  if (removed_) return fail(ErrorKind::not_found, cat("workspace ", id_, " has been removed"));
  if (!host_.store.mark_unsynced()) {
    host_.reserve.release();
    TRY(host_.store.mark_unsynced());
  }
  last_used_ = Clock::now();
  {
    const std::scoped_lock writing(record_mutex_);
    record_.last_used = unix_milliseconds();
  }
  unsaved_ = true;
  // After a power cut, this tells which workspaces were in use.
  if (record_.last_used - last_saved_ > kSaveIntervalMilliseconds || last_saved_ < host_.started)
    update_record([](WorkspaceRecord&) {});
  return lock;
}

Result<ProjectView> Workspace::project_view(bool in_part) const {
  if (record_.source.empty()) return ProjectView{};
  if (const auto source = record_.is_live() ? check_source() : Result<>(); !source) {
    if (!in_part) return fail(source.error());
    return ProjectView{.path = record_.source};
  }
  return ProjectView{.path = record_.source,
                     .source = record_.is_live() ? record_.source : "",
                     .repository = record_.repository,
                     .frozen_layers = host_.bases.trees_of(record_.bases),
                     .frozen_git_layers = host_.bases.trees_of(record_.git_bases)};
}

Result<std::shared_ptr<Sandbox>> Workspace::enter(const Caller& caller,
                                                  const std::shared_ptr<Presence>& client,
                                                  bool as_it_runs) {
  const Lock lock = TRY(begin_use());
  if (in_first_run_) {
    return fail(ErrorKind::conflict, cat("the command that is making ", id_, " still runs"),
                "wait for it, or end it with sandbox-ctl stop " + id_);
  }
  was_entered_ = true;
  std::erase_if(clients_,
                [&](const auto& known) { return known.expired() || known.lock() == client; });
  clients_.push_back(client);

  const Caller& terms = as_it_runs && sandbox_ ? caller_ : caller;
  SandboxSpec spec = TRY(in_context(
      planner_.plan(terms, TRY(project_view(as_it_runs)), folder_.changes()), "workspace ", id_));
  const std::int64_t source_time = spec.source_time();
  if (sandbox_ && !TRY(can_serve(terms, spec))) {
    if (busy() && sandbox_->alive())
      sandbox_->set_stop_reason(
          "the project's folder or a hidden file was replaced on the host; run it again");
    if (sandbox_->spec().write_guard != spec.write_guard)
      spec.view.warnings.emplace_back(
          "the workspace was restarted to keep protected files read-only, which emptied /tmp and "
          "home");
    stop_locked();
  }
  std::vector<std::string> protect = record_.protect_on_apply;
  add_missing(protect, caller.policy.protect_on_apply);
  if (protect != record_.protect_on_apply || terms.git_user != record_.git_user) {
    update_record([&](WorkspaceRecord& record) {
      record.protect_on_apply = protect;
      record.git_user = terms.git_user;
    });
  }
  if (!sandbox_) {
    host_.reserve.release_if_disk_is_full();
    TRY(Folder::create(folder_.changes()));
  }
  follow_source(spec, source_time);
  TRY(sandbox_ ? refresh(spec) : start(terms, std::move(spec)));
  for (std::string& text : std::exchange(git_warnings_, {})) sandbox_->add_warning(std::move(text));
  host_.reserve.refill();
  return lease(source_time);
}

Result<bool> Workspace::can_serve(const Caller& caller, const SandboxSpec& wanted) const {
  const SandboxSpec& built = sandbox_->spec();
  if (!sandbox_->alive()) return false;
  const Policy& ours = caller_.policy;
  const Policy& theirs = caller.policy;
  if (std::tie(built.limits, ours.grants, ours.hide, ours.seccomp, ours.network, ours.publish,
               ours.image, built.view.system_layer) !=
      std::tie(wanted.limits, theirs.grants, theirs.hide, theirs.seccomp, theirs.network,
               theirs.publish, theirs.image, wanted.view.system_layer)) {
    if (!busy()) return false;
    return fail(ErrorKind::conflict, cat("workspace ", id_, " is running under another policy"),
                cat("wait for its commands, or end them with sandbox-ctl stop ", id_));
  }
  if (built.view.project().source_id != wanted.view.project().source_id ||
      built.view.uncovered_path() || !built.view.hides_as_much_as(wanted.view))
    return false;
  if (busy()) return true;
  if (built.write_guard != wanted.write_guard || ours.generated_files != theirs.generated_files)
    return false;
  // Another caller may have other toolchains.
  return caller.environment == caller_.environment ||
         targets_of(built.view) == targets_of(wanted.view);
}

Result<> Workspace::start(const Caller& caller, SandboxSpec spec) {
  std::ranges::move(warnings(), std::back_inserter(spec.view.warnings));
  const std::vector<std::string> layers = TRY(TRY(Folder::open(folder_.changes())).names());
  if (std::ranges::count(layers, spec.view.system_layer) == 0 &&
      std::ranges::any_of(
          layers, [](const std::string& name) { return name.starts_with(kSystemLayers); })) {
    spec.view.warnings.push_back(id_ +
                                 " last ran in another image, or another version of it; its "
                                 "changes to that system are kept, and show only there");
  }
  spec.data = folder_.data();
  set_sandbox(TRY(Sandbox::build(host_, std::move(spec))));
  for (const PublishedPort& port : caller.policy.publish) sandbox_->publish_for_good(port);
  caller_ = caller;
  memory_limit_ = caller.policy.limits.memory;
  disk_limit_ = caller.policy.limits.disk;
  measured_bytes_ = record_.bytes;
  journal({.type = "lifecycle", .summary = "started"});
  return {};
}

std::vector<std::string> Workspace::leave() {
  const auto lock = begin_use();
  if (lock && look_at_source(false)) follow_checkouts(nullptr);
  return lock ? shadowed_ : std::vector<std::string>{};
}

void Workspace::stop(std::string reason) {
  const Lock lock(mutex_);
  if (sandbox_) sandbox_->set_stop_reason(std::move(reason));
  stop_locked();
}

void Workspace::stop_if_unused_since(Clock::time_point time) {
  const Lock lock(mutex_);
  if (last_used_ <= time) stop_locked();
}

void Workspace::stop_if_dead() {
  const Lock lock(mutex_, std::try_to_lock);
  if (lock && sandbox_ && !sandbox_->alive() && !in_first_run_) stop_locked();
}

void Workspace::keep_first_run() {
  const Lock lock(mutex_);
  in_first_run_ = false;
  if (removed_) return;
  unsaved_ = true;
  const auto folder = Folder::open(folder_.path);
  update_record([&](WorkspaceRecord& record) {
    record.last_used = unix_milliseconds();
    if (folder) record.bytes = measure_whole_tree(*folder).bytes;
  });
}

void Workspace::save() {
  const Lock lock(mutex_, std::try_to_lock);
  if (lock && !removed_) update_record([](WorkspaceRecord&) {});
}

void Workspace::stop_locked() {
  if (!sandbox_) return;
  services_.dismiss_all()();
  sandbox_->release_layers();
  leases_.clear();
  look_at_source(true);
  update_record([&](WorkspaceRecord& record) { record.bytes = bytes(); });
  set_sandbox(nullptr);
  journal({.type = "lifecycle", .summary = "stopped"});
}

std::optional<Clock::time_point> Workspace::idle_since(bool despite_clients) {
  const Lock lock(mutex_, std::try_to_lock);
  if (!lock || !sandbox_ || in_first_run_) return std::nullopt;
  if (despite_clients) return busy() ? std::nullopt : std::optional(last_used_);
  if (std::ranges::all_of(clients_, [](const auto& client) { return client.expired(); }))
    return last_used_;
  last_used_ = Clock::now();
  return std::nullopt;
}

Result<> Workspace::remove(Removal when) {
  const Lock lock(mutex_);
  if (removed_) return {};
  if ((when == Removal::if_expired && (busy() || !has_expired())) ||
      (when == Removal::if_unused_since_first_run &&
       (was_entered_ || !folder_.list_snapshots().empty())))
    return fail(ErrorKind::conflict, cat("workspace ", id_, " is in use again"));
  host_.reserve.release_if_disk_is_full();
  TRY(recover_locked());
  // A first run that changed nothing was never announced.
  const bool is_news = !in_first_run_ || sandbox_;
  if (sandbox_) sandbox_->release_layers();
  services_.dismiss_all()();
  set_sandbox(nullptr);
  removed_ = true;
  plans_.close();
  TRY(in_context(host_.store.remove(id_), "some files of ", id_, " remain"));
  if (is_news) journal({.type = "lifecycle", .summary = "removed"});
  return {};
}

}  // namespace sandboxd
