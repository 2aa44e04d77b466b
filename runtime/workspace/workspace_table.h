#pragma once

#include "workspace/workspace.h"

namespace sandboxd {

// All workspaces, by id. Its lock is held only to look one up. Safe from any thread.
class WorkspaceTable {
 public:
  explicit WorkspaceTable(const WorkspaceContext& context) : context_(context) {}

  // Reads the stored workspaces, and mends what a daemon that was killed has left.
  Result<> load();
  // Lists a workspace whose folder exists, unless it is listed already. `first_run` still runs in
  // it.
  std::shared_ptr<Workspace> insert(WorkspaceRecord record,
                                    std::shared_ptr<Sandbox> first_run = {});
  void erase(const Workspace& workspace);

  // Null if there is none.
  [[nodiscard]] std::shared_ptr<Workspace> find(const std::string& id) const;
  [[nodiscard]] Workspaces all() const;
  [[nodiscard]] Workspaces owned_by(const std::string& owner) const;
  [[nodiscard]] std::size_t running() const;
  // Of the owner's workspaces over this folder, or else the nearest one above it that has any, the
  // one that was used last.
  Result<std::shared_ptr<Workspace>> latest_in(const std::string& folder, const std::string& owner,
                                               bool skips_lasting = false) const;

 private:
  const WorkspaceContext& context_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Workspace>> workspaces_;
};

}  // namespace sandboxd
