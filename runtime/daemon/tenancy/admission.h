#pragma once

#include "daemon/tenancy/access.h"
#include "daemon/tenancy/quotas.h"
#include "workspace/collector.h"
#include "workspace/follow/live_following.h"

namespace sandboxd {

// Lets a command into a workspace, within the daemon's limits and those of the workspace's owner.
// Safe from any thread.
class Admission {
 public:
  Admission(WorkspaceTable& table, Collector& collector, LiveFollowing& following, Quotas& quotas,
            std::uint64_t max_live_workspaces)
      : table_(table),
        collector_(collector),
        following_(following),
        quotas_(quotas),
        max_live_workspaces_(max_live_workspaces) {}

  // It may stop idle workspaces to make room. `joins_running` is as in Entering.
  Result<SandboxLease> enter(const std::shared_ptr<Workspace>& entered, const Caller& caller,
                             const Access& access, bool joins_running);
  // The bytes that this owner may still add to the disk. It fails if that is none.
  Result<std::uint64_t> room_left(const std::string& owner);
  Result<> check_room(const std::string& owner);

 private:
  Result<> make_room();
  Result<SandboxLease> enter_within_quota(Workspace& workspace, const Entering& entering);

  WorkspaceTable& table_;
  Collector& collector_;
  LiveFollowing& following_;
  Quotas& quotas_;
  std::uint64_t max_live_workspaces_;
};

}  // namespace sandboxd
