#pragma once

#include "daemon/workspace.h"

namespace sandboxd {

class WorkspaceTable {
 public:
  WorkspaceTable(Host& host, SandboxPlanner& planner, WorkspaceStore store)
      : host_(host), planner_(planner), store_(std::move(store)) {}

  Result<> load();

  // One that the connection may not use looks like one that does not exist.
  Result<std::shared_ptr<Workspace>> find(const std::string& id, const Access& access) const;
  [[nodiscard]] std::vector<std::shared_ptr<Workspace>> visible_to(const Access& access) const;
  Result<std::shared_ptr<Workspace>> default_for(const DefaultWorkspaceRequest& request,
                                                 const Access& access);
  // As Workspace::enter, within the limit on live workspaces.
  Result<std::shared_ptr<Sandbox>> enter(Workspace& workspace, const Caller& caller,
                                         const Access& access);

  void stop_idle();
  void stop_all();
  [[nodiscard]] std::size_t running() const;

 private:
  [[nodiscard]] std::vector<std::shared_ptr<Workspace>> all() const;
  std::shared_ptr<Workspace> add(WorkspaceRecord record);
  Result<> make_room();

  Host& host_;
  SandboxPlanner& planner_;
  WorkspaceStore store_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Workspace>> workspaces_;
  // Which client has each default workspace.
  std::map<std::string, std::weak_ptr<Presence>> holders_;
};

}  // namespace sandboxd
