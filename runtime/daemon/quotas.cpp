#include "daemon/quotas.h"

#include <set>

namespace sandboxd {
namespace {

constexpr std::uint64_t kCrampedDisk = kMiB;

}  // namespace

void halt(const Quotas::Workspaces& workspaces, const std::string& reason) {
  constexpr Millis kTimeToSave{300};
  const Clock::time_point latest = Clock::now() + kTimeToSave;
  std::vector<std::shared_ptr<Sandbox>> sandboxes;
  std::vector<std::function<void()>> saves;
  for (const auto& workspace : workspaces) {
    const auto sandbox = workspace->running_sandbox();
    if (!sandbox) continue;
    sandbox->set_stop_reason(reason);
    sandboxes.push_back(sandbox);
    saves.push_back(workspace->services().dismiss_all_by(latest));
  }
  for (const auto& await_save : saves) await_save();
  for (const auto& sandbox : sandboxes) sandbox->begin_kill();
  for (const auto& sandbox : sandboxes) sandbox->kill();
  for (const auto& workspace : workspaces) workspace->stop_if_dead();
}

bool stop_longest_idle(const Quotas::Workspaces& workspaces) {
  std::shared_ptr<Workspace> oldest;
  Clock::time_point oldest_use = kNever;
  for (const auto& workspace : workspaces) {
    if (const auto since = workspace->idle_since(true); since && *since < oldest_use) {
      oldest = workspace;
      oldest_use = *since;
    }
  }
  if (oldest) oldest->stop_if_unused_since(oldest_use);
  return oldest != nullptr;
}

Quotas::Account& Quotas::account_of(const std::string& owner) {
  const std::scoped_lock lock(mutex_);
  return accounts_[owner];
}

Result<Quotas::Reservation> Quotas::reserve_workspace(const std::string& owner) {
  const std::optional<KeyLimits> limits = host_.keys.limits_of(owner);
  if (!limits) return nullptr;
  Account& account = account_of(owner);
  const std::scoped_lock lock(account.mutex);
  std::erase_if(account.being_made, [](const auto& place) { return place.expired(); });
  if (owned_by_(owner).size() + account.being_made.size() >= limits->workspaces) {
    return fail(ErrorKind::resource_limit,
                cat("the key '", owner, "' may have ", count_of(limits->workspaces, "workspace")),
                "remove one with cleanup_workspace");
  }
  Reservation place = std::make_shared<bool>();
  account.being_made.push_back(place);
  return place;
}

Result<Quotas::Reservation> Quotas::reserve_memory(Workspace& workspace, std::uint64_t bytes,
                                                   const KeyLimits& limits) {
  const std::string owner = workspace.record().owner;
  Account& account = account_of(owner);
  const std::scoped_lock lock(account.mutex);
  std::erase_if(account.being_entered, [](const auto& entry) { return entry.second.expired(); });
  if (auto share = account.being_entered[workspace.id()].lock()) return share;
  while (workspace.memory_limit() < bytes) {
    std::uint64_t promised = bytes;
    Workspaces stoppable;
    for (const auto& other : owned_by_(owner)) {
      if (other.get() == &workspace) continue;
      const auto entering = account.being_entered[other->id()].lock();
      promised += std::max(entering ? *entering : 0, other->memory_limit());
      if (!entering) stoppable.push_back(other);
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
  auto share = std::make_shared<const std::uint64_t>(bytes);
  account.being_entered[workspace.id()] = share;
  return share;
}

std::uint64_t Quotas::disk_for(Workspace& workspace, std::uint64_t wanted) {
  if (workspace.disk_limit() > kCrampedDisk) return wanted;
  // A new limit needs a new sandbox.
  const bool can_change = !workspace.running() || workspace.idle_since(true);
  return can_change && disk_left(workspace.record().owner) ? wanted
                                                           : std::min(wanted, kCrampedDisk);
}

Result<std::uint64_t> Quotas::disk_left(const std::string& owner) {
  const std::optional<KeyLimits> limits = host_.keys.limits_of(owner);
  if (!limits) return UINT64_MAX;
  std::uint64_t used = 0;
  std::set<std::string> bases;
  for (const auto& workspace : owned_by_(owner)) {
    const WorkspaceRecord record = workspace->record();
    used += workspace->bytes();
    bases.insert(record.bases.begin(), record.bases.end());
    bases.insert(record.git_bases.begin(), record.git_bases.end());
  }
  for (const BaseRecord& base : host_.bases.list())
    used += bases.contains(base.id) ? base.bytes : 0;
  if (used < limits->disk) return limits->disk - used;
  return fail(ErrorKind::resource_limit,
              cat("the workspaces of the key '", owner, "' take ", format_size(used),
                  " of disk, and its limit is ", format_size(limits->disk)),
              "delete files, snapshots or workspaces");
}

void Quotas::stop_those_over_disk() {
  const Clock::time_point start = Clock::now();
  if (start < next_look_.load()) return;
  Clock::duration halting{};
  for (const KeyInfo& key : host_.keys.list().value_or(std::vector<KeyInfo>{})) {
    Workspaces owned = owned_by_(key.name);
    const auto left = std::ranges::any_of(owned, &Workspace::running) ? disk_left(key.name) : 0;
    if (left) continue;
    std::erase_if(owned,
                  [](const auto& workspace) { return workspace->disk_limit() <= kCrampedDisk; });
    for (const auto& workspace : owned) {
      workspace->journal({.type = "security",
                          .summary = "stopped, since " + left.error().message,
                          .success = false});
    }
    const Clock::time_point before = Clock::now();
    halt(owned, left.error().describe());
    halting += Clock::now() - before;
  }
  // Measuring takes at most a tenth of the time.
  next_look_ = start + ((Clock::now() - start - halting) * 10);
}

}  // namespace sandboxd
