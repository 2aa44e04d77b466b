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
  return launcher_.ask<Applied>(permissions_to_write(params.stack, true), params, observer);
}

Result<> WorkspaceWorkers::maintain(Maintenance task, const std::string& name,
                                    const WorkerObserver& observer) const {
  const MaintenanceParams params{stack(sandbox_.caller().policy), task, name};
  WorkerPermissions permissions = permissions_to_write(params.stack, task == Maintenance::recover);
  if (task == Maintenance::fork) permissions.writable = {name};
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
