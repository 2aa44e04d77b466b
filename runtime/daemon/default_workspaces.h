#pragma once

#include "daemon/tenancy/access.h"
#include "daemon/tenancy/quotas.h"
#include "workspace/workspace_factory.h"

namespace sandboxd {

// Gives each session a live workspace of its own over its first root. A later session of the same
// client takes over one that no session holds. Safe from any thread.
class DefaultWorkspaces {
 public:
  DefaultWorkspaces(WorkspaceTable& table, WorkspaceFactory& factory, Quotas& quotas)
      : table_(table), factory_(factory), quotas_(quotas) {}

  // The connection must be narrowed.
  Result<std::shared_ptr<Workspace>> find_or_create(const DefaultWorkspaceRequest& request,
                                                    const Access& access);
  // Call it when a connection has closed, since its session may have ended with it.
  void on_disconnect();

 private:
  struct Choice {
    std::shared_ptr<Workspace> workspace;
    bool one_is_held_by_another = false;
  };

  Choice choose(const WorkspaceRecord& wanted, const std::string& preferred, const Lease& session);
  Result<std::shared_ptr<Workspace>> create(const WorkspaceRecord& wanted, const Access& access);

  WorkspaceTable& table_;
  WorkspaceFactory& factory_;
  Quotas& quotas_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // The session that holds each workspace, by the workspace's id.
  std::map<std::string, Lease::Observer> holders_;
  // The sessions for which a workspace is being created, outside the lock.
  std::vector<Lease> creating_;
};

}  // namespace sandboxd
