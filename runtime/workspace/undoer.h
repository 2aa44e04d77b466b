#pragma once

#include "workspace/workspace_factory.h"

namespace sandboxd {

// Takes applies back, the last one first. Safe from any thread.
class Undoer {
 public:
  Undoer(UndoStore& store, WorkspaceTable& table, WorkspaceFactory& factory, Collector& collector)
      : store_(store), table_(table), factory_(factory), collector_(collector) {}

  Result<Updated> undo(const UndoRequest& request, const WorkerObserver& observer);

 private:
  [[nodiscard]] Result<UndoRecord> last_apply(const UndoRequest& request) const;
  // For the changes of a workspace that has been removed.
  Result<std::shared_ptr<Workspace>> make_again(WorkspaceRecord record);
  Result<Updated> undo_in(const LockedWorkspace& locked, const UndoRecord& record,
                          const WorkerObserver& observer) const;

  UndoStore& store_;
  WorkspaceTable& table_;
  WorkspaceFactory& factory_;
  Collector& collector_;
  // Two undos must not take the same record.
  std::mutex mutex_;
};

}  // namespace sandboxd
