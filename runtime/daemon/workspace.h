#pragma once

#include "daemon/access.h"
#include "daemon/checkout_follower.h"
#include "daemon/helpers.h"
#include "daemon/plan_shelf.h"
#include "daemon/sandbox.h"
#include "daemon/service.h"
#include "daemon/stack.h"
#include "daemon/still_workspace.h"
#include "workspace/baseline.h"

namespace sandboxd {

// A workspace, and its sandbox while it has one. workspace.cpp has the sandbox's life,
// workspace_services.cpp its services, and workspace_files.cpp the work on its files.
class Workspace {
 public:
  // `first_run` is the single-use sandbox that made it, if that still runs.
  Workspace(Host& host, SandboxPlanner& planner, WorkspaceRecord record,
            std::shared_ptr<Sandbox> first_run);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] WorkspaceRecord record() const;
  [[nodiscard]] WorkspaceInfo info() const;
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] bool was_removed() const { return removed_; }
  [[nodiscard]] bool has_expired() const;
  // What is wrong with it, and what the user can do.
  [[nodiscard]] std::vector<std::string> warnings() const;
  void add_warning(std::string text);
  // Its folder's size on disk.
  std::uint64_t bytes();
  // Of its sandbox, if it has one. These never wait for work in progress.
  [[nodiscard]] std::uint64_t memory_in_use() const;
  [[nodiscard]] std::uint64_t memory_limit() const { return running_ ? memory_limit_.load() : 0; }
  [[nodiscard]] std::uint64_t disk_limit() const { return running_ ? disk_limit_.load() : 0; }
  [[nodiscard]] std::shared_ptr<Sandbox> running_sandbox() const;

  // No other command can enter it until the second of these.
  [[nodiscard]] bool is_in_first_run() const { return in_first_run_; }
  Result<Changes> end_first_run(const Policy& policy);
  void keep_first_run();

  // An actor who is not the owner is named in the entry.
  void journal(Event event, const std::string& actor = {}) const;
  // Its owner's key, or an admin's, may have left processes in it.
  void note_visit(const std::string& key_name);
  [[nodiscard]] bool was_visited_by(const std::string& key_name) const;

  // The sandbox, started if need be, and showing the source as it is now. With `as_it_runs`, one
  // that was built for another caller will do.
  Result<std::shared_ptr<Sandbox>> enter(const Caller& caller,
                                         const std::shared_ptr<Presence>& client, bool as_it_runs);
  // For after `enter`. Null if it does not run and the request cannot start it. `drive` takes a
  // new one's job. With no caller, it starts on the terms that the sandbox runs on.
  using Drive = std::function<Result<>(const std::shared_ptr<Job>&)>;
  Result<std::shared_ptr<Service>> service_for(const CallRequest& request, const Caller* caller,
                                               const Drive& drive);
  [[nodiscard]] ServiceTable& services() { return services_; }
  [[nodiscard]] PlanShelf& plans() { return plans_; }
  // For after a command. Gives the paths that have changed both here and in the source.
  std::vector<std::string> leave();
  // Ends its processes. The files stay.
  void stop(std::string reason = {});
  // For a time that `idle_since` gave: a command may have come since.
  void stop_if_unused_since(Clock::time_point time);
  // Tidies up after a sandbox that was killed, unless other work is in progress.
  void stop_if_dead();
  // Writes what the record has gained since it was last written.
  void save();
  // When it was last used, if it runs and nothing is using it. A connected client counts as a use
  // unless `despite_clients`; so does a job, with it.
  [[nodiscard]] std::optional<Clock::time_point> idle_since(bool despite_clients);

  // `patch` is a file to write to, or -1.
  Result<Changes> review(const ChangesRequest& request, int patch, const Observer& observer);
  Result<Applied> apply(const ApplyRequest& request, const Observer& observer);
  // Finishes or undoes an apply that was cut short.
  Result<> recover();
  Result<Snapshots> manage_snapshot(const SnapshotRequest& request, const Observer& observer);
  Result<> copy_to(const WorkspaceFolder& fork, const Observer& observer);
  enum class Removal : std::uint8_t { always, if_expired, if_unused_since_first_run };
  Result<> remove(Removal when);

 private:
  using Lock = std::unique_lock<std::mutex>;

  // Each use starts with this. It fails if the workspace has been removed.
  Result<Lock> begin_use();
  void update_record(const std::function<void(WorkspaceRecord&)>& change);
  std::shared_ptr<Sandbox> lease(std::int64_t source_time);
  [[nodiscard]] bool busy() const;
  [[nodiscard]] bool is_at_rest() const { return !busy() && !services_.any_running(); }
  // With `in_part`, one whose source is gone shows its own changes alone.
  [[nodiscard]] Result<ProjectView> project_view(bool in_part) const;
  [[nodiscard]] Result<> check_source() const;
  void set_sandbox(std::shared_ptr<Sandbox> sandbox);
  Result<bool> can_serve(const Caller& caller, const SandboxSpec& wanted) const;
  Result<> start(const Caller& caller, SandboxSpec spec);
  void stop_locked();

  // Unless `always`, not while looks are taking over a tenth of the time.
  // False if it did not look.
  bool look_at_source(bool always);
  void save_baseline();
  void follow_source(const SandboxSpec& spec, std::int64_t source_time);
  void follow_checkouts(const SandboxSpec* next);
  Result<> refresh(const SandboxSpec& spec);
  void prune_if_due();
  Result<std::unique_ptr<StillWorkspace>> hold_still();
  [[nodiscard]] Stack stack(const Policy& policy) const;
  [[nodiscard]] Walls walls(const Stack& files, bool writes_source) const;
  Result<> keep_up(Upkeep task, const std::string& name, const Observer& observer);
  Result<> recover_locked();
  void reload_baseline();

  Host& host_;
  SandboxPlanner& planner_;
  const std::string id_;
  const WorkspaceFolder folder_;
  std::atomic<bool> running_ = false;
  std::atomic<bool> removed_ = false;
  std::atomic<bool> in_first_run_ = false;
  std::atomic<bool> applying_ = false;
  std::atomic<std::uint64_t> memory_limit_ = 0;
  std::atomic<std::uint64_t> disk_limit_ = 0;
  // While it runs, this is newer than the record's.
  std::atomic<std::uint64_t> measured_bytes_ = 0;
  mutable std::atomic<std::uint64_t> last_memory_ = 0;
  PlanShelf plans_{folder_.plans()};

  // Changed only under both locks, so either is enough to read it.
  mutable std::mutex record_mutex_;
  WorkspaceRecord record_;
  // Under the record's lock alone.
  std::set<std::string> visitors_;
  std::vector<std::string> warnings_;
  std::weak_ptr<Sandbox> running_sandbox_;

  mutable std::mutex mutex_;
  std::int64_t last_saved_ = 0;
  bool unsaved_ = false;
  bool was_entered_ = false;
  std::shared_ptr<Sandbox> sandbox_;
  // One for each command or call, the newest last. An idle service holds none.
  struct Lease {
    std::weak_ptr<Sandbox> holder;
    std::int64_t source_time = 0;
  };
  std::vector<Lease> leases_;
  ServiceTable services_;
  Caller caller_;
  std::vector<std::weak_ptr<Presence>> clients_;
  Clock::time_point last_used_ = Clock::now();

  std::optional<Baseline> baseline_;
  bool baseline_is_unsaved_ = false;
  // For the next command's report.
  std::vector<std::string> git_warnings_;
  CheckoutFollower checkouts_{host_, folder_};
  std::vector<std::string> shadowed_;
  std::vector<std::string> deleted_without_whiteout_;
  // Files that the host has replaced or deleted, and that still show since a process has them open.
  std::set<std::string> outdated_;
  std::optional<std::uint64_t> edition_with_none_outdated_;
  Clock::time_point next_look_;
};

}  // namespace sandboxd
