#pragma once

#include "workspace/collector.h"

namespace sandboxd {

// Makes workspaces. A failure leaves nothing behind. Safe from any thread.
class WorkspaceFactory {
 public:
  WorkspaceFactory(const WorkspaceContext& context, WorkspaceTable& table, Clones& clones,
                   Collector& collector)
      : context_(context), table_(table), clones_(clones), collector_(collector) {}

  // Fails unless `source`, a real path, can be the source of a workspace under this policy.
  [[nodiscard]] Result<> check_source(const std::string& source, const std::string& home,
                                      const Policy& policy) const;
  // The record of a new workspace over `source`, which may be empty. Its id is random.
  [[nodiscard]] static WorkspaceRecord new_record(const std::string& source,
                                                  const std::string& home, const Policy& policy);

  struct Created {
    std::shared_ptr<Workspace> workspace;
    std::vector<std::string> warnings;
  };
  Result<Created> create_live(WorkspaceRecord record);
  // The source's lasting workspace. It is made if there is none.
  Result<std::shared_ptr<Workspace>> for_project(const std::string& source, const std::string& home,
                                                 const Policy& policy);
  // `quota` is the most that the record's owner may add to the disk.
  Result<Created> create_clone(const WorkspaceRecord& record, const Policy& policy,
                               std::uint64_t quota, const WorkerObserver& observer);
  Result<Created> create_fork(WorkspaceRecord record, Workspace& original,
                              const WorkerObserver& observer);

 private:
  // Makes the workspace's files, and may add to its record.
  using Fill = std::function<Result<>(WorkspaceRecord&, const WorkspaceFolder&)>;
  Result<Created> create(WorkspaceRecord record, const Fill& fill);
  // The same one for all who are creating a workspace with this id.
  std::shared_ptr<std::mutex> creation_mutex(const std::string& id);

  const WorkspaceContext& context_;
  WorkspaceTable& table_;
  Clones& clones_;
  Collector& collector_;
  // Two first commands must not make two lasting workspaces.
  std::mutex project_mutex_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<std::mutex>> creation_mutexes_;
};

}  // namespace sandboxd
