#pragma once

#include "sandbox/jobs/service.h"

namespace sandboxd {

// The sandbox that a workspace has while it runs, and who is using it.
class WorkspaceSandbox {
 public:
  // What any thread may know of it, without the workspace's operation lock.
  struct Running {
    // Null if the workspace does not run.
    std::shared_ptr<Sandbox> sandbox;
    std::uint64_t memory_limit = 0;
    std::uint64_t disk_limit = 0;
  };
  [[nodiscard]] Running running() const;
  [[nodiscard]] ServiceTable& services() { return services_; }

  // The rest need the operation lock.

  explicit operator bool() const { return running_.sandbox != nullptr; }
  Sandbox* operator->() const { return running_.sandbox.get(); }
  // The caller on whose terms the sandbox was last built.
  [[nodiscard]] const Caller& caller() const { return caller_; }

  void set(std::shared_ptr<Sandbox> sandbox, const Caller& caller);
  // For the single-use sandbox of a first run, which counts as busy until it is cleared.
  void set_first_run(std::shared_ptr<Sandbox> sandbox, std::int64_t source_time);
  void clear();

  // `source_time` is the file time up to which the command sees the source's changes.
  SandboxLease lease(std::int64_t source_time);
  void forget_leases() { leases_.clear(); }
  // Of the newest command that still runs, if any does.
  [[nodiscard]] std::optional<std::int64_t> newest_source_time() const;
  // A command or a call is running. An idle service does not count.
  [[nodiscard]] bool busy() const { return newest_source_time().has_value(); }
  // No process of a workload runs.
  [[nodiscard]] bool is_at_rest() const { return !busy() && !services_.any_running(); }
  // The result is empty if there is nothing to pause.
  [[nodiscard]] Result<Sandbox::Paused> pause() const;
  // A layer was changed from outside, which the sandbox must show at its next refresh.
  void note_changed_layers() const;

  void note_client(const Lease& session);
  [[nodiscard]] bool has_clients() const;

 private:
  struct Use {
    Lease::Observer lease;
    std::int64_t source_time = 0;
  };

  void publish(Running now);

  // Writing needs both locks, so either is enough for reading.
  mutable std::mutex mutex_;
  Running running_;

  Caller caller_;
  // The newest is last.
  std::vector<Use> leases_;
  Lease first_run_;
  std::vector<Lease::Observer> clients_;
  ServiceTable services_;
};

}  // namespace sandboxd
