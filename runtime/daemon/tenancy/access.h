#pragma once

#include "base/lease.h"
#include "base/path.h"
#include "daemon/tenancy/key_ring.h"
#include "ipc/messages.h"
#include "store/workspace_record.h"
#include "workspace/operations/options.h"

namespace sandboxd {

// What one connection may do.
struct Access {
  // Shared by all connections of one client: see Sessions.
  Lease session = Lease::create();
  // Set once, by the first NarrowRequest, with its roots as real paths.
  std::optional<NarrowRequest> ceiling;
  // Set once, by signing in.
  std::shared_ptr<const Key> key;
  // Set by signing in with a workspace's token.
  std::string only_workspace;

  [[nodiscard]] std::string owner() const { return key ? key->info.name : kLocalOwner; }
  [[nodiscard]] ClientRemedies remedies() const {
    return ceiling ? ceiling->remedies : ClientRemedies{};
  }
  // True for the user at their own shell, and for an admin.
  [[nodiscard]] bool sees_all() const { return !ceiling || (key && key->info.role == Role::admin); }

  // Fails unless the connection may make this kind of request, in any workspace.
  [[nodiscard]] Result<> permit(const Request& request) const;
  [[nodiscard]] Result<> check_not_revoked() const;
  // `action` completes "a narrowed connection cannot".
  [[nodiscard]] Result<> check_not_narrowed(std::string_view action) const;

  // Null unless the connection is narrowed.
  [[nodiscard]] Result<std::shared_ptr<const Caller>> terms_in(
      const WorkspaceRecord& record) const {
    return ceiling ? terms_within(*ceiling, record.options) : nullptr;
  }
  [[nodiscard]] bool may_read_source(const std::string& real_path) const;
  [[nodiscard]] bool may_use(const WorkspaceRecord& record) const;
  // For journal entries and events. Their owner is checked separately.
  [[nodiscard]] bool may_see(const EventOrigin& origin) const {
    return (sees_all() || origin.owner == owner()) &&
           may_see_activity(origin.workspace_id, origin.source);
  }
  [[nodiscard]] bool may_see_activity(const std::string& workspace_id,
                                      const std::string& source) const;
};

}  // namespace sandboxd
