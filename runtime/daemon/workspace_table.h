#pragma once

#include "daemon/clones.h"
#include "daemon/quotas.h"
#include "daemon/workspace.h"

namespace sandboxd {

class WorkspaceTable {
 public:
  WorkspaceTable(Host& host, SandboxPlanner& planner)
      : host_(host),
        planner_(planner),
        clones_(host),
        quotas_(host, [this](const std::string& owner) { return owned_by(owner); }) {}

  // It also reclaims what a daemon that was killed has left.
  Result<> load();
  [[nodiscard]] Clones& clones() { return clones_; }

  // `fill` makes the workspace's files. An empty id is replaced by a random one.
  using Fill = std::function<Result<>(WorkspaceRecord&, const WorkspaceFolder&)>;
  Result<std::shared_ptr<Workspace>> add(WorkspaceRecord record, const Fill& fill);
  // For one whose folder exists, unless it is listed already. `first_run` is still running in it.
  std::shared_ptr<Workspace> list(WorkspaceRecord record, std::shared_ptr<Sandbox> first_run = {});
  Result<Removed> remove(Workspace& workspace, Workspace::Removal when);
  // Removes what has expired. `thoroughly` also takes the copies that are kept for a next clone.
  Removed collect(bool thoroughly);
  // The bytes that max_total_disk and the owner's key leave. It fails if that is none. Whoever
  // holds `keep_all` cannot reclaim.
  Result<std::uint64_t> room_left(const std::string& owner, bool reclaims = true);
  // Gives the bytes that were freed.
  std::uint64_t remove_unused_bases(Millis least_age);
  Result<> check_room(const std::string& owner);

  // One that the connection may not use looks like one that does not exist.
  Result<std::shared_ptr<Workspace>> find(const std::string& id, const Access& access) const;
  [[nodiscard]] std::vector<std::shared_ptr<Workspace>> visible_to(const Access& access) const;
  Result<std::shared_ptr<Workspace>> latest_in(const std::string& folder,
                                               const Access& access) const;
  Result<std::shared_ptr<Workspace>> default_for(const DefaultWorkspaceRequest& request,
                                                 const Access& access);
  // As Workspace::enter, within the limit on live workspaces and those of its owner's key.
  Result<std::shared_ptr<Sandbox>> enter(Workspace& workspace, const Caller& caller,
                                         const Access& access, bool as_it_runs = false);

  // Stops idle workspaces, and now and then collects.
  void keep_house();
  // Returns when they have saved their state, or have had their time.
  void dismiss_services();
  void stop_all();
  [[nodiscard]] std::size_t running() const;

 private:
  [[nodiscard]] std::vector<std::shared_ptr<Workspace>> all() const;
  [[nodiscard]] Quotas::Workspaces owned_by(const std::string& owner) const;

  std::shared_ptr<Workspace> find_free_default(const WorkspaceRecord& wanted,
                                               const std::string& preferred, const Access& access);
  Result<> make_room();

  Host& host_;
  SandboxPlanner& planner_;
  Clones clones_;
  Quotas quotas_;

  std::atomic<Clock::time_point> next_collection_;
  // Held while a default workspace is chosen.
  std::mutex defaults_mutex_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Workspace>> workspaces_;
  // Which client has each default workspace.
  std::map<std::string, std::weak_ptr<Presence>> holders_;
};

}  // namespace sandboxd
