#pragma once

#include "daemon/tenancy/key_ring.h"
#include "workspace/workspace_table.h"

namespace sandboxd {

// Holds each key's workspaces, together, to the key's limits. An owner with no key has no limits.
// Safe from any thread.
class Quotas {
 public:
  // Counts against a quota from the check until the workspace or the sandbox itself does.
  using Reservation = Lease;
  // The disk limit of a sandbox whose key has no room left. Files can still be read and deleted.
  static constexpr std::uint64_t kMinimalDisk = kMiB;

  Quotas(const KeyRing& keys, const WorkspaceTable& table, const BaseStore& bases)
      : keys_(keys), table_(table), bases_(bases) {}

  [[nodiscard]] std::optional<KeyLimits> limits_of(const std::string& owner) const {
    return keys_.limits_of(owner);
  }

  Result<Reservation> reserve_workspace(const std::string& owner, const std::string& remedy);
  // Reserves the memory that the workspace's sandbox needs to start. It may stop the owner's idle
  // workspaces to make room.
  Result<Reservation> reserve_memory(Workspace& workspace, std::uint64_t bytes,
                                     const KeyLimits& limits);
  // The disk limit for the workspace's sandbox.
  [[nodiscard]] std::uint64_t disk_for(Workspace& workspace, std::uint64_t wanted) const;
  // It fails if that is none.
  [[nodiscard]] Result<std::uint64_t> disk_left(const std::string& owner) const;
  // Each sandbox watches only its own disk, so one thread must call this periodically.
  void stop_those_over_disk();

 private:
  struct ReservedMemory {
    Lease::Observer reservation;
    std::uint64_t bytes = 0;
  };
  struct Account {
    std::mutex mutex;
    std::vector<Lease::Observer> being_created;
    // By workspace id.
    std::map<std::string, ReservedMemory> being_entered;
  };

  Account& account_of(const std::string& owner);

  const KeyRing& keys_;
  const WorkspaceTable& table_;
  const BaseStore& bases_;
  Clock::time_point next_disk_check_;
  std::mutex mutex_;
  std::map<std::string, Account> accounts_;
};

}  // namespace sandboxd
