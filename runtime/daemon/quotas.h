#pragma once

#include "daemon/workspace.h"

namespace sandboxd {

// Holds each key's workspaces, together, to its limits. An owner with no key has none.
class Quotas {
 public:
  using Workspaces = std::vector<std::shared_ptr<Workspace>>;
  using OwnedBy = std::function<Workspaces(const std::string& owner)>;
  // It counts from the check until the thing itself does.
  using Reservation = std::shared_ptr<const void>;

  Quotas(Host& host, OwnedBy owned_by) : host_(host), owned_by_(std::move(owned_by)) {}

  Result<Reservation> reserve_workspace(const std::string& owner);
  // For its sandbox to start. That may stop others of the same owner, which are idle.
  Result<Reservation> reserve_memory(Workspace& workspace, std::uint64_t bytes,
                                     const KeyLimits& limits);
  // The limit for its sandbox. Once the key has no room left that is next to none, so that files
  // can still be read and deleted.
  std::uint64_t disk_for(Workspace& workspace, std::uint64_t wanted);
  // It fails if that is none.
  Result<std::uint64_t> disk_left(const std::string& owner);
  // Each sandbox watches only its own disk, so the sum is looked at now and then.
  void stop_those_over_disk();

 private:
  struct Account {
    std::mutex mutex;
    std::vector<std::weak_ptr<const void>> being_made;
    std::map<std::string, std::weak_ptr<const std::uint64_t>> being_entered;
  };

  Account& account_of(const std::string& owner);

  Host& host_;
  OwnedBy owned_by_;
  std::atomic<Clock::time_point> next_look_;
  std::mutex mutex_;
  std::map<std::string, Account> accounts_;
};

// Ends all their processes within a second, whatever is being done with them. Their services get a
// part of that time to save.
void halt(const Quotas::Workspaces& workspaces, const std::string& reason);

// Of those that run and that nothing uses, stops the one that was used longest ago, unless it is
// used at that moment. False if there is none.
[[nodiscard]] bool stop_longest_idle(const Quotas::Workspaces& workspaces);

}  // namespace sandboxd
