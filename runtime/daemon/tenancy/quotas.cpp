#include "daemon/tenancy/quotas.h"

#include "workspace/operations/lifecycle.h"

namespace sandboxd {

Quotas::Account& Quotas::account_of(const std::string& owner) {
  const std::scoped_lock lock(mutex_);
  return accounts_[owner];
}

Result<Quotas::Reservation> Quotas::reserve_workspace(const std::string& owner,
                                                      const std::string& remedy) {
  const std::optional<KeyLimits> limits = limits_of(owner);
  if (!limits) return Reservation();
  Account& account = account_of(owner);
  const std::scoped_lock lock(account.mutex);
  std::erase_if(account.being_created,
                [](const Lease::Observer& place) { return !place.is_held(); });
  if (table_.owned_by(owner).size() + account.being_created.size() >= limits->workspaces) {
    return fail(ErrorKind::resource_limit,
                cat("the key '", owner, "' may have ", count_of(limits->workspaces, "workspace")),
                remedy);
  }
  Reservation place = Lease::create();
  account.being_created.emplace_back(place);
  return place;
}

Result<Quotas::Reservation> Quotas::reserve_memory(Workspace& workspace, std::uint64_t bytes,
                                                   const KeyLimits& limits) {
  const std::string& owner = workspace.state().owner();
  Account& account = account_of(owner);
  const std::scoped_lock lock(account.mutex);
  std::erase_if(account.being_entered,
                [](const auto& entry) { return !entry.second.reservation.is_held(); });
  if (Reservation shared = account.being_entered[workspace.id()].reservation.share()) return shared;

  while (workspace.sandbox().memory_limit < bytes) {
    std::uint64_t promised = bytes;
    Workspaces stoppable;
    for (const auto& other : table_.owned_by(owner)) {
      if (other.get() == &workspace) continue;
      const ReservedMemory& reserved = account.being_entered[other->id()];
      const bool is_entering = reserved.reservation.is_held();
      promised += std::max(is_entering ? reserved.bytes : 0, other->sandbox().memory_limit);
      if (!is_entering) stoppable.push_back(other);
    }
    if (promised <= limits.memory) break;
    if (!stop_longest_idle(stoppable)) {
      return fail(ErrorKind::resource_limit,
                  cat("the key '", owner, "' may use ", format_size(limits.memory),
                      " of memory, each running workspace takes ", format_size(bytes),
                      " of that, and the others are busy"),
                  "wait for their jobs, or stop them");
    }
  }
  Reservation memory = Lease::create();
  account.being_entered[workspace.id()] = {Lease::Observer(memory), bytes};
  return memory;
}

std::uint64_t Quotas::disk_for(Workspace& workspace, std::uint64_t wanted) const {
  if (workspace.sandbox().disk_limit > kMinimalDisk) return wanted;
  // A new limit needs a new sandbox.
  const bool can_change = !workspace.running() || idle_since(workspace, Idleness::no_commands);
  return can_change && disk_left(workspace.state().owner()) ? wanted
                                                            : std::min(wanted, kMinimalDisk);
}

Result<std::uint64_t> Quotas::disk_left(const std::string& owner) const {
  const std::optional<KeyLimits> limits = limits_of(owner);
  if (!limits) return UINT64_MAX;
  std::uint64_t used = 0;
  std::set<std::string> bases;
  for (const auto& workspace : table_.owned_by(owner)) {
    const auto record = workspace->state().record();
    used += workspace->measure();
    bases.insert(record->bases.begin(), record->bases.end());
    bases.insert(record->git_bases.begin(), record->git_bases.end());
  }
  for (const BaseRecord& base : bases_.list()) used += bases.contains(base.id) ? base.bytes : 0;
  if (used < limits->disk) return limits->disk - used;
  return fail(ErrorKind::resource_limit,
              cat("the workspaces of the key '", owner, "' take ", format_size(used),
                  " of disk, and its limit is ", format_size(limits->disk)),
              "delete files, snapshots or workspaces");
}

void Quotas::stop_those_over_disk() {
  const Clock::time_point start = Clock::now();
  if (start < next_disk_check_) return;
  Clock::duration stopping{};
  for (const KeyInfo& key : keys_.list().value_or(std::vector<KeyInfo>{})) {
    Workspaces owned = table_.owned_by(key.name);
    const auto left = std::ranges::any_of(owned, &Workspace::running) ? disk_left(key.name) : 0;
    if (left) continue;
    std::erase_if(owned, [](const auto& workspace) {
      return workspace->sandbox().disk_limit <= kMinimalDisk;
    });
    for (const auto& workspace : owned) {
      workspace->state().journal({.type = "security",
                                  .summary = "stopped, since " + left.error().message,
                                  .success = false});
    }
    const Clock::time_point before = Clock::now();
    kill_workspaces(owned, left.error().describe());
    stopping += Clock::now() - before;
  }
  // This keeps measuring to a tenth of the time.
  next_disk_check_ = start + ((Clock::now() - start - stopping) * 10);
}

}  // namespace sandboxd
