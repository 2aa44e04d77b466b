#pragma once

#include <functional>

#include "workspace/protocol/messages.h"
#include "workspace/spare_workers.h"

namespace sandboxd {

// Whoever waits for a worker.
struct WorkerObserver {
  // The worker is killed when this becomes readable.
  int cancellation = -1;
  std::function<void(const Notice&)> on_notice;
};

// Runs the confined programs that read and write a workload's files for the daemon. Each request
// gets a new process. Safe from any thread.
class WorkerLauncher {
 public:
  // A worker of a daemon that was killed may still be restoring or applying. This waits until all
  // have ended, and gives the lock that this daemon's workers must hold in their turn.
  static Result<Fd> wait_for_old_workers(const std::string& state_folder);

  WorkerLauncher(const Identity& identity, Fd lock, Scheduler& scheduler, std::size_t most_spares);

  [[nodiscard]] SpareWorkers& spares() const { return spares_; }

  template <class Answer>
  Result<Answer> ask(const WorkerPermissions& permissions, const WorkerRequest& request,
                     const WorkerObserver& observer = {},
                     std::span<const int> descriptors = {}) const {
    return expect<Answer>(TRY(run(permissions, request, observer, descriptors)));
  }

  // For a worker whose new files must belong to the workload.
  [[nodiscard]] WorkerPermissions as_workload(WorkerPermissions permissions) const;

 private:
  Result<WorkerReply> run(const WorkerPermissions& permissions, const WorkerRequest& request,
                          const WorkerObserver& observer, std::span<const int> descriptors) const;

  const Identity& identity_;
  Fd lock_;
  mutable SpareWorkers spares_;
};

}  // namespace sandboxd
