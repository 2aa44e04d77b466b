#pragma once

#include "workspace/clones.h"
#include "workspace/operations/lifecycle.h"
#include "workspace/workspace_table.h"

namespace sandboxd {

// Frees disk space: it removes workspaces, and the bases and images that nothing needs any more.
// Safe from any thread.
class Collector {
 public:
  Collector(WorkspaceTable& table, Clones& clones, Store& store, std::uint64_t max_total_disk)
      : table_(table), clones_(clones), store_(store), max_total_disk_(max_total_disk) {}

  Result<Removed> remove(Workspace& workspace, Removal when);
  // Removes or pauses the workspace if the deadline in its options has passed.
  void end_if_overdue(Workspace& workspace);
  // Removes what has expired. `thoroughly` also removes the bases that are kept for a next clone.
  Removed collect(bool thoroughly);
  // Removes the workspaces that have been applied, and that hold nothing else of value.
  Removed collect_applied();
  // Returns the bytes that were freed.
  std::uint64_t remove_unused_bases(Millis least_age);

  // The bytes that max_total_disk leaves, with this owner's running workspaces measured anew. It
  // fails if that is none. A caller that holds Clones::keep_all cannot reclaim bases.
  Result<std::uint64_t> room_left(const std::string& owner, bool reclaims = true);

  // Fails as `room_left` does, but measures nothing while there is room for sure.
  Result<> check_room(const std::string& owner);

 private:
  [[nodiscard]] std::uint64_t bytes_of_bases_and_images() const;
  [[nodiscard]] std::set<std::string> bases_in_use() const;

  WorkspaceTable& table_;
  Clones& clones_;
  Store& store_;
  std::uint64_t max_total_disk_;
};

}  // namespace sandboxd
