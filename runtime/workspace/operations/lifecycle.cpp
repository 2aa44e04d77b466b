#include "workspace/operations/lifecycle.h"

#include <tuple>

#include "workspace/operations/host_answers.h"
#include "workspace/operations/options.h"
#include "workspace/operations/review.h"

namespace sandboxd {
namespace {

using Phase = Workspace::Phase;

std::set<std::string> targets_of(const View& view) {
  std::set<std::string> targets;
  for (const Mount& mount : view.mounts) targets.insert(mount.target);
  return targets;
}

// With `allow_partial`, a workspace whose source is gone shows its own changes alone.
Result<ProjectView> project_view(const LockedWorkspace& locked, bool allow_partial) {
  const auto record = locked.state.record();
  if (!record->options.home.empty())
    return ProjectView{.path = record->options.home, .is_home = true};
  if (record->source.empty()) return ProjectView{};
  if (const auto source = record->is_live() ? locked.state.check_source() : Result<>(); !source) {
    if (!allow_partial) return fail(source.error());
    return ProjectView{.path = record->source};
  }
  const BaseStore& bases = locked.context.store.bases;
  return ProjectView{.path = record->source,
                     .source = record->is_live() ? record->source : "",
                     .repository = record->repository,
                     .frozen_layers = bases.trees_of(record->bases),
                     .frozen_git_layers = bases.trees_of(record->git_bases)};
}

// False if the sandbox has to be rebuilt. It fails if that would end another caller's commands.
Result<bool> can_serve(const LockedWorkspace& locked, const Caller& caller,
                       const SandboxSpec& wanted) {
  const WorkspaceSandbox& sandbox = locked.sandbox;
  if (!sandbox->alive()) return false;
  const SandboxSpec& built = sandbox->spec();
  const Policy& ours = sandbox.caller().policy;
  const Policy& theirs = caller.policy;
  const bool network_fits =
      ours.network == theirs.network || (ours.network.can_widen && theirs.network.can_widen);
  // A command that names no home can run beside an agent, in the agent's.
  if (built.home != wanted.home && sandbox.busy() && !wanted.home.empty())
    return fail(ErrorKind::conflict,
                cat("workspace ", locked.state.id(), " is running commands with ",
                    ours.home.empty() ? "no lasting home" : "the home " + ours.home),
                ours.home.empty()
                    ? "end those and start this first, or run sandbox-ctl init --home " +
                          theirs.home + " before them"
                    : "end those first, or add --fresh");
  if (built.home_id != wanted.home_id && !sandbox.busy()) return false;
  if (!network_fits ||
      std::tie(built.limits, ours.grants, ours.hide, ours.seccomp, ours.publish, ours.image,
               ours.shows_own_tools, built.view.system_layer) !=
          std::tie(wanted.limits, theirs.grants, theirs.hide, theirs.seccomp, theirs.publish,
                   theirs.image, theirs.shows_own_tools, wanted.view.system_layer)) {
    if (!sandbox.busy()) return false;
    const std::string& id = locked.state.id();
    return fail(ErrorKind::conflict, cat("workspace ", id, " is running under another policy"),
                cat("wait for its commands, or end them with sandbox-ctl stop ", id));
  }
  if (built.view.project().source_id != wanted.view.project().source_id ||
      built.view.uncovered_path() || !built.view.hides_as_much_as(wanted.view))
    return false;
  if (sandbox.busy()) return true;
  if (built.write_guard != wanted.write_guard || ours.generated_files != theirs.generated_files)
    return false;
  // Another caller may have other toolchains.
  const bool is_same_caller = caller.environment == sandbox.caller().environment &&
                              caller.entered_as == sandbox.caller().entered_as;
  return is_same_caller || targets_of(built.view) == targets_of(wanted.view);
}

void stop_for_rebuild(const LockedWorkspace& locked, SandboxSpec& next) {
  if (locked.sandbox.busy() && locked.sandbox->alive())
    locked.sandbox->set_stop_reason(
        "the project's folder or a hidden file was replaced on the host; run it again");
  if (locked.sandbox->spec().write_guard != next.write_guard) {
    next.view.warnings.emplace_back(
        "the workspace was restarted to keep protected files read-only, which emptied /tmp and "
        "home");
  }
  stop_workspace(locked);
}

// Ignored files are of no value, but a snapshot, a plan or a Python session may be.
bool is_done(const LockedWorkspace& locked) {
  const WorkspaceFolder& folder = locked.state.folder();
  const auto has_files = [](const std::string& path) {
    return !Folder::open(path).value_or(Folder()).readable_names().empty();
  };
  const auto record = locked.state.record();
  if (record->is_for_project || !record->image.rootfs.empty() || !locked.sandbox.is_at_rest() ||
      (locked.sandbox && locked.sandbox.has_clients()) || !folder.list_snapshots().empty() ||
      has_files(folder.data()) || has_files(folder.client_files()))
    return false;
  locked.follower.scan();
  const auto changes =
      locked.workers.review({.stack = locked.workers.stack({}), .with_digest = false}, -1, {});
  return changes && changes->count + changes->commits == 0 && changes->warnings.empty();
}

// A later review needs these, whoever asks for it.
void remember_terms(WorkspaceState& state, const std::vector<std::string>& protect,
                    const GitUser& git_user) {
  const auto before = state.record();
  std::vector<std::string> all = before->protect_on_apply;
  for (const std::string& pattern : protect) {
    if (std::ranges::count(all, pattern) == 0) all.push_back(pattern);
  }
  if (all == before->protect_on_apply && git_user == before->git_user) return;
  state.update([&](WorkspaceRecord& record) {
    record.protect_on_apply = all;
    record.git_user = git_user;
  });
  state.save();
}

Result<> start_sandbox(const LockedWorkspace& locked, const Caller& caller, SandboxSpec spec,
                       std::uint64_t edit_count) {
  const WorkspaceState& state = locked.state;
  std::ranges::move(state.warnings(), std::back_inserter(spec.view.warnings));
  const std::vector<std::string> layers = TRY(TRY(Folder::open(state.folder().changes())).names());
  if (std::ranges::count(layers, spec.view.system_layer) == 0 &&
      std::ranges::any_of(
          layers, [](const std::string& name) { return name.starts_with(kSystemLayers); })) {
    spec.view.warnings.push_back(state.id() +
                                 " last ran in another image, or another version of it; its "
                                 "changes to that system are kept, and show only there");
  }
  spec.data = state.folder().data();

  locked.sandbox.set(TRY(Sandbox::build(locked.context.sandboxes, std::move(spec))), caller);
  locked.sandbox->events().set_origin(state.origin());
  locked.sandbox->running_view().skip_edits(edit_count);
  repeat_answers(*state.record(), *locked.sandbox.running().sandbox);
  for (const PublishedPort& port : caller.policy.publish) locked.sandbox->publish_for_good(port);
  state.journal({.type = "lifecycle", .summary = "started"});
  return {};
}

}  // namespace

Result<SandboxLease> enter_workspace(const LockedWorkspace& locked, const Entering& entering) {
  TRY(locked.begin_use());
  const std::string& id = locked.state.id();
  if (locked.workspace.phase() == Phase::first_run) {
    return fail(ErrorKind::conflict, cat("the command that is making ", id, " still runs"),
                "wait for it, or end it with sandbox-ctl stop " + id);
  }
  if (entering.is_narrowed && locked.state.record()->options.is_paused)
    return fail(ErrorKind::conflict, cat("workspace ", id, " is paused"),
                "connect to it through E2B's API");
  WorkspaceSandbox& sandbox = locked.sandbox;
  locked.usage.was_entered = true;
  sandbox.note_client(entering.session);

  const Caller& terms = entering.joins_running && sandbox ? sandbox.caller() : entering.caller;
  const std::string changes = locked.state.folder().changes();
  SandboxSpec spec = TRY(in_context(
      locked.context.specs.build(terms, TRY(project_view(locked, entering.joins_running)), changes),
      "workspace ", id));
  const std::int64_t source_time = spec.source_time();
  const std::uint64_t edit_count = spec.edit_count();
  if (sandbox && !TRY(can_serve(locked, terms, spec))) stop_for_rebuild(locked, spec);
  remember_terms(locked.state, entering.caller.policy.protect_on_apply, terms.git_user);

  DiskReserve& reserve = locked.context.store.reserve;
  if (!sandbox) {
    reserve.release_if_disk_is_full();
    TRY(Folder::create(changes));
    TRY(locked.workers.recover_update());
  }
  locked.follower.before_command(spec, source_time);
  // Taking in the host's edits ends a sandbox if it fails halfway.
  if (sandbox && !sandbox->alive()) stop_workspace(locked);
  TRY(sandbox ? locked.follower.refresh(spec)
              : start_sandbox(locked, terms, std::move(spec), edit_count));
  for (std::string& text : locked.follower.take_warnings()) sandbox->add_warning(std::move(text));
  reserve.refill();
  return sandbox.lease(source_time);
}

void leave_workspace(const LockedWorkspace& locked) {
  if (locked.begin_use()) locked.follower.after_command();
}

Result<std::shared_ptr<Service>> find_or_start_service(const LockedWorkspace& locked,
                                                       const CallRequest& request,
                                                       const Caller* caller, JobTable& jobs) {
  const WorkspaceState& state = locked.state;
  WorkspaceSandbox& sandbox = locked.sandbox;
  if (!sandbox)
    return fail(ErrorKind::conflict, cat("workspace ", state.id(), " was stopped meanwhile"),
                "try again");
  const bool is_shared = !request.service.empty();
  ServiceTable::Start start;
  if (request.start) {
    start = [&]() -> Result<std::shared_ptr<Service>> {
      FileChanges::Places places{
          .upper = TRY(Folder::open(state.folder().upper())),
          .record = sandbox->share_changes(),
          .project_path = sandbox->spec().view.project_path,
          .temporary = TRY(sandbox->open_temporary_folder()),
          .originals = locked.context.store.bases.trees_of(state.record()->bases)};
      if (!state.source().empty()) places.originals.push_back(state.source());
      auto service = TRY(
          Service::start({sandbox.running().sandbox, caller != nullptr ? *caller : sandbox.caller(),
                          state.id(), state.owner(), std::move(places)},
                         request.service, *request.start));
      TRY(jobs.adopt(service->job(), is_shared));
      return service;
    };
  }
  if (is_shared)
    return sandbox.services().find_or_start(request.service, caller, request.restart, start);
  return start ? start() : nullptr;
}

void stop_workspace(const LockedWorkspace& locked) {
  if (!locked.sandbox) return;
  locked.sandbox.services().shut_down().wait();
  locked.sandbox->release_layers();
  locked.sandbox.forget_leases();
  locked.follower.scan();
  locked.update_size();
  locked.state.save();
  locked.sandbox.clear();
  locked.state.journal({.type = "lifecycle", .summary = "stopped"});
}

void stop_if_dead(Workspace& workspace) {
  const auto locked = workspace.try_lock();
  if (locked && locked->sandbox && !locked->sandbox->alive() &&
      workspace.phase() != Phase::first_run)
    stop_workspace(*locked);
}

std::optional<Clock::time_point> idle_since(Workspace& workspace, Idleness sense) {
  const auto locked = workspace.try_lock();
  if (!locked || !locked->sandbox || workspace.phase() == Phase::first_run) return std::nullopt;
  if (sense == Idleness::no_commands)
    return locked->sandbox.busy() ? std::nullopt : std::optional(locked->usage.last);
  if (!locked->sandbox.has_clients()) return locked->usage.last;
  // The idle time counts from when the last client leaves.
  locked->usage.last = Clock::now();
  return std::nullopt;
}

void stop_if_unused_since(Workspace& workspace, Clock::time_point time) {
  const LockedWorkspace locked = workspace.lock();
  if (locked.usage.last <= time) stop_workspace(locked);
}

bool stop_longest_idle(const Workspaces& workspaces) {
  std::shared_ptr<Workspace> oldest;
  Clock::time_point oldest_use = kNever;
  for (const auto& workspace : workspaces) {
    if (const auto since = idle_since(*workspace, Idleness::no_commands);
        since && *since < oldest_use) {
      oldest = workspace;
      oldest_use = *since;
    }
  }
  if (oldest) stop_if_unused_since(*oldest, oldest_use);
  return oldest != nullptr;
}

void kill_workspaces(const Workspaces& workspaces, const std::string& reason) {
  constexpr Millis kTimeToSaveBeforeKill{300};
  const Clock::time_point latest = Clock::now() + kTimeToSaveBeforeKill;
  std::vector<std::shared_ptr<Sandbox>> sandboxes;
  std::vector<ServiceTable::Exits> exits;
  for (const auto& workspace : workspaces) {
    const auto sandbox = workspace->sandbox().sandbox;
    if (!sandbox) continue;
    sandbox->set_stop_reason(reason);
    sandboxes.push_back(sandbox);
    exits.push_back(workspace->services().shut_down_by(latest));
  }
  for (const auto& services : exits) services.wait();
  for (const auto& sandbox : sandboxes) sandbox->begin_kill();
  for (const auto& sandbox : sandboxes) sandbox->kill();
  for (const auto& workspace : workspaces) stop_if_dead(*workspace);
}

Result<> remove_workspace(const LockedWorkspace& locked, Removal when) {
  Workspace& workspace = locked.workspace;
  if (workspace.phase() == Phase::removed) return {};
  if ((when == Removal::if_applied && !is_done(locked)) ||
      (when == Removal::if_expired && (locked.sandbox.busy() || !workspace.has_expired())) ||
      (when == Removal::if_overdue && !is_overdue(*locked.state.record())) ||
      (when == Removal::if_unused_since_first_run &&
       (locked.usage.was_entered || !locked.state.folder().list_snapshots().empty())))
    return fail(ErrorKind::conflict, cat("workspace ", workspace.id(), " is in use again"));
  Store& store = locked.context.store;
  store.reserve.release_if_disk_is_full();
  TRY(recover_apply(locked));

  // A first run that changed nothing has no entry in the journal, so its removal gets none either.
  const bool was_announced = workspace.phase() != Phase::first_run || locked.sandbox;
  if (locked.sandbox) {
    locked.sandbox->set_stop_reason(when == Removal::if_overdue ? "its workspace has timed out"
                                                                : "its workspace was removed");
    locked.sandbox->release_layers();
  }
  locked.sandbox.services().shut_down().wait();
  locked.sandbox.clear();
  locked.set_phase(Phase::removed);
  locked.state.stop_saving();
  workspace.client_files().close();
  TRY(in_context(store.workspaces.remove(workspace.id()), "some files of ", workspace.id(),
                 " remain"));
  if (was_announced) locked.state.journal({.type = "lifecycle", .summary = "removed"});
  return {};
}

}  // namespace sandboxd
