#pragma once

#include <atomic>

#include "sandbox/jobs/file_changes.h"
#include "sandbox/jobs/job.h"

namespace sandboxd {

// A process that stays in a workspace and takes calls. It is a job, and each call is another.
class Service {
 public:
  struct Setting {
    std::shared_ptr<Sandbox> sandbox;
    const Caller& caller;
    std::string workspace_id;
    std::string owner;
    FileChanges::Places places;
  };

  // The caller must then have the service's job driven.
  static Result<std::shared_ptr<Service>> start(Setting setting, const std::string& name,
                                                const ServiceStart& start);

  [[nodiscard]] const std::shared_ptr<Job>& job() const { return job_; }
  [[nodiscard]] FileChanges& changes() const { return *changes_; }
  [[nodiscard]] const Limits& limits() const { return caller_.policy.limits; }
  [[nodiscard]] bool has_environment_of(const Caller& caller) const {
    return caller.environment == caller_.environment &&
           caller.policy.set_variables == caller_.policy.set_variables;
  }
  // Queues a call: its token, its channel, and its three streams.
  [[nodiscard]] Result<> queue_call(const std::string& token,
                                    std::span<const int> descriptors) const;
  // The system calls that were denied since this was last called.
  [[nodiscard]] std::vector<Denial> take_denials() const;
  // Asks the service to save its state and exit. Returns the deadline for that.
  Clock::time_point request_exit();

  std::atomic<int> calls_in_flight = 0;

 private:
  std::shared_ptr<Job> job_;
  std::shared_ptr<FileChanges> changes_;
  Caller caller_;
  Fd control_;
  Fd denials_;
};

// One workspace's services, by name.
class ServiceTable {
 public:
  using Start = std::function<Result<std::shared_ptr<Service>>()>;

  // Null if the service does not run and there is no `start`. One that was started with another
  // environment than that of `caller` is replaced, so that neither gets the other's variables.
  Result<std::shared_ptr<Service>> find_or_start(const std::string& name, const Caller* caller,
                                                 bool restart, const Start& start);
  [[nodiscard]] bool any_running() const;
  // Services that have been asked to exit, each with its deadline.
  struct Exits {
    std::vector<std::pair<std::shared_ptr<Job>, Clock::time_point>> jobs;
    void wait() const;
  };
  // Asks all services to save their state and exit.
  [[nodiscard]] Exits shut_down();
  // The same, but it never waits for the table's lock, and no deadline is after `latest`.
  [[nodiscard]] Exits shut_down_by(Clock::time_point latest);

 private:
  Exits shut_down_locked(Clock::time_point latest);
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Service>> services_;
};

}  // namespace sandboxd
