#include "workspace/workspace_workers.h"

namespace sandboxd {

WorkerPermissions WorkspaceWorkers::permissions_to_write(const LayerStack& files,
                                                         bool writes_source) const {
  const WorkspaceRecord& record = files.record;
  WorkerPermissions permissions = launcher_.as_workload(permissions_to_read(files));
  permissions.writable = {files.folder.path};
  if (!writes_source) return permissions;
  permissions.writable.push_back(record.source);
  if (record.repository) permissions.writable.push_back(record.repository->git_folder);
  // What root applies belongs to the project's owner.
  if (struct stat status{}; permissions.uid && stat(record.source.c_str(), &status) == 0) {
    permissions.uid = status.st_uid;
    permissions.gid = status.st_gid;
  }
  return permissions;
}

Result<Changes> WorkspaceWorkers::review(const ReviewParams& params, int patch,
                                         const WorkerObserver& observer) const {
  return launcher_.ask<Changes>(permissions_to_read(params.stack), params, observer,
                                std::span(&patch, patch < 0 ? 0 : 1));
}

Result<Applied> WorkspaceWorkers::apply(const ApplyParams& params,
                                        const WorkerObserver& observer) const {
  WorkerPermissions permissions = permissions_to_write(params.stack, true);
  if (!params.undo.path.empty()) permissions.writable.push_back(params.undo.path);
  return launcher_.ask<Applied>(permissions, params, observer);
}

Result<Updated> WorkspaceWorkers::undo(const UndoParams& params,
                                       const WorkerObserver& observer) const {
  WorkerPermissions permissions = permissions_to_write(params.stack, true);
  // Linking a file from there needs more than reading.
  permissions.writable.push_back(params.undo.path);
  return launcher_.ask<Updated>(permissions, params, observer);
}

Result<Updated> WorkspaceWorkers::update(UpdateParams params, const PausedWorkspace& paused) const {
  WorkerPermissions permissions = permissions_to_write(params.stack, false);
  permissions.takes_folder = true;
  if (params.from)
    std::ranges::move(permissions_to_read(*params.from).readable,
                      std::back_inserter(permissions.readable));
  if (!params.undo.path.empty()) permissions.readable.push_back(params.undo.path);
  params.has_processes = paused.processes() != nullptr;

  Folder project;
  if (sandbox_ && sandbox_->alive()) {
    if (params.has_processes && sandbox_->running_view().would_uncover_a_path()) {
      return fail(ErrorKind::conflict,
                  "the host has made a path that the running commands must not see",
                  "end them with sandbox-ctl stop " + state_.id());
    }
    params.mounted = sandbox_->spec().view.mounted_in_project();
    TRY(sandbox_->remount(paused.processes()));
    project = TRY(sandbox_->layers().open_project());
    params.has_watches =
        params.has_processes && !sandbox_->running_view().watched_inodes(project).empty();
  }
  const int mount = project.get();
  auto updated =
      launcher_.ask<Updated>(permissions, params, {}, std::span(&mount, project ? 1 : 0));
  // The overlay may hold what a worker has left halfway, and no workload may build on that.
  if (!updated && path_exists(state_.folder().layer_journal())) {
    if (sandbox_)
      sandbox_->set_stop_reason("its files could not be updated: " + updated.error().message);
    if (sandbox_) sandbox_->kill();
    if (recover_update())
      updated.error().remedy =
          "it was then finished, with the workspace stopped; see sandbox-ctl diff " + state_.id();
  }
  sandbox_.note_changed_layers();
  if (project) TRY(sandbox_->remount(paused.processes()));
  return updated;
}

Result<> WorkspaceWorkers::recover_update() const {
  if (!path_exists(state_.folder().incoming())) return {};
  const UpdateParams params{.task = UpdateParams::Task::recover, .stack = stack({})};
  TRY(in_context(launcher_.ask<Updated>(permissions_to_write(params.stack, false), params),
                 "an update of ", state_.id(), " was cut short"));
  return {};
}

Result<> WorkspaceWorkers::maintain(Maintenance task, const std::string& name,
                                    const WorkerObserver& observer,
                                    const std::string& current_snapshot) const {
  const MaintenanceParams params{stack(sandbox_.caller().policy), task, name, current_snapshot};
  WorkerPermissions permissions = permissions_to_write(params.stack, task == Maintenance::recover);
  if (task == Maintenance::fork) permissions.writable.push_back(name);
  if (task == Maintenance::prune || task == Maintenance::recover) sandbox_.note_changed_layers();
  TRY(launcher_.ask<Done>(permissions, params, observer));
  return {};
}

Result<CheckoutOwnership> WorkspaceWorkers::reconcile_checkouts(CheckoutParams params) const {
  params.stack = stack(sandbox_.caller().policy);
  WorkerPermissions permissions = permissions_to_write(params.stack, false);
  if (!params.current.empty()) permissions.readable.push_back(params.current);
  return launcher_.ask<CheckoutOwnership>(permissions, params);
}

}  // namespace sandboxd
