#pragma once

#include <atomic>

#include "daemon/job.h"
#include "workspace/file_changes.h"

namespace sandboxd {

// A process that stays in a workspace and takes calls. It is a job, and each call is another.
class Service {
 public:
  struct Setting {
    Host& host;
    std::shared_ptr<Sandbox> sandbox;
    const Caller& caller;
    std::string workspace_id;
    FileChanges::Places places;
  };

  // Somebody must then drive its job.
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
  [[nodiscard]] Result<> offer(const std::string& token, std::span<const int> descriptors) const;
  // Since they were last taken.
  [[nodiscard]] std::vector<Denial> take_denials() const;
  // Asks it to finish, and gives the time that it has for that.
  Clock::time_point dismiss();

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

  // Null if it does not run, and there is no `start`. One that was started with another environment
  // than that of `caller` is dismissed, so that neither gets the other's variables.
  Result<std::shared_ptr<Service>> find_or_start(const std::string& name, const Caller* caller,
                                                 bool restart, const Start& start);
  [[nodiscard]] bool any_running() const;
  // Each gets the chance to save its state. The result waits for them.
  [[nodiscard]] std::function<void()> dismiss_all();
  // The same, but it waits for no other caller, and its result only until `latest`.
  [[nodiscard]] std::function<void()> dismiss_all_by(Clock::time_point latest);

 private:
  std::function<void()> dismiss_locked(Clock::time_point latest);
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Service>> services_;
};

}  // namespace sandboxd
