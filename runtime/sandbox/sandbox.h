#pragma once

#include "egress/gateway.h"
#include "ipc/command.h"
#include "ipc/init_messages.h"
#include "limits/watchdog.h"
#include "sandbox/change_record.h"
#include "sandbox/layers.h"
#include "sandbox/running_view.h"
#include "sandbox/sandbox_events.h"

namespace sandboxd {

// The connection to one command's shepherd.
struct CommandChannel {
  std::uint64_t id = 0;
  Fd socket;
};

// A running sandbox. Destroying it ends its processes and removes its scratch files, which takes
// milliseconds, so do that where no caller waits. network.cpp has the methods for its network.
class Sandbox {
 public:
  static Result<std::shared_ptr<Sandbox>> build(SandboxContext& context, SandboxSpec spec);
  Sandbox(SandboxContext& context, SandboxSpec spec);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  [[nodiscard]] SandboxContext& context() const { return context_; }
  [[nodiscard]] const SandboxSpec& spec() const { return spec_; }
  [[nodiscard]] bool alive() const { return init_->alive(); }
  [[nodiscard]] bool has_cgroup() const { return cgroup_.has_value(); }
  [[nodiscard]] const std::vector<std::string>& not_enforced() const { return not_enforced_; }
  [[nodiscard]] SandboxLayers& layers() { return layers_; }
  [[nodiscard]] RunningView& running_view() { return running_view_; }
  // Of the folder `SandboxSpec::changes`. For a single-use sandbox, it never knows.
  [[nodiscard]] ChangeRecord& changes() { return *changes_; }
  [[nodiscard]] std::shared_ptr<ChangeRecord> share_changes() const { return changes_; }
  [[nodiscard]] SandboxEvents& events() { return events_; }
  [[nodiscard]] Watchdog& watchdog() { return *watchdog_; }

  [[nodiscard]] Result<Folder> open_temporary_folder() const {
    return watchdog_->memory_files().open_folder(kTemporaryFolder);
  }
  // The files and folders of the project that a process has open, other than its top.
  [[nodiscard]] HeldFiles held_project_files() const;

  // Whether a process may have changed a file through a mapping, with no event so far.
  [[nodiscard]] bool holds_files_for_writing() const {
    return sandboxd::holds_files_for_writing(watchdog_->proc());
  }
  // Warnings from the set-up. Each is given to one caller only.
  std::vector<std::string> take_warnings();
  void add_warning(std::string text);
  // The links that lead out of the project. Most failures have other causes, so it tells of them
  // only once in a while.
  std::vector<std::string> take_link_clues();

  Result<Gateway::Publication> publish(PublishedPort port);
  Result<std::shared_ptr<const Gateway::Widening>> widen(const NetworkPolicy& rules);
  // These two need a spec that `is_open`.
  Result<> answer(const HostRule& host, bool allows) { return gateway_->answer(host, allows); }
  [[nodiscard]] std::vector<HostQuestion> questions() const;
  [[nodiscard]] std::vector<std::string> allowed_by_person() const {
    return has_gateway_ ? gateway_->allowed_by_person() : std::vector<std::string>{};
  }
  [[nodiscard]] const TrustStore& trust() const { return trust_; }
  // Publishes the port for as long as the sandbox lasts. A failure becomes a warning.
  void publish_for_good(PublishedPort port);
  Result<Fd> connect_inside(std::uint16_t port);
  [[nodiscard]] bool listens_on(std::uint16_t port) { return connect_inside(port).has_value(); }
  // A sandbox with no network gets its gateway only when a program looks a name up.
  void answer_lookups();
  [[nodiscard]] std::uint64_t network_mark() const { return has_gateway_ ? gateway_->mark() : 0; }
  [[nodiscard]] NetworkEvents network_events_since(std::uint64_t mark) {
    return has_gateway_ ? gateway_->events_since(mark) : NetworkEvents{};
  }

  // Has init fork and confine a process now, so that the next command need not wait for that.
  void prepare_spare();
  Result<CommandChannel> open_channel(const std::optional<Terminal>& terminal);
  // Signals one command and its descendants, or all commands if there is no id.
  void signal_tree(std::optional<std::uint64_t> id, int number);

  // The reason goes into the reports of the commands that a kill is about to end.
  void set_stop_reason(std::string reason);
  [[nodiscard]] std::string stop_reason() const;
  void begin_kill() const { init_->kill(); }
  // Returns when no process of the sandbox is left.
  void kill() const { init_->kill_and_wait(); }
  // Kills the sandbox and unmounts its overlays, so their upper layers may be moved or mounted
  // again.
  void release_layers();

  // Makes the host's latest edits of the source show. `current` is what a new sandbox would get.
  // A path that is in use stays as it was, so unless `is_at_rest`, the next refresh tries again.
  Result<> refresh(const SandboxSpec& current, bool is_at_rest);

  // The same, for when no newer spec is at hand.
  Result<> remount();
  // The project as the sandbox sees it. During a pause, use `layers` for this.
  Result<Folder> open_project();

  struct Resume {
    void operator()(Sandbox* sandbox) const;
  };
  using Paused = std::unique_ptr<Sandbox, Resume>;
  // No workload runs, and no command starts, for as long as the result is held.
  Result<Paused> pause();
  // Shows what was changed in the layers during the pause, before any workload goes on.
  Result<> remount(const Paused& /*paused*/) const { return layers_.remount_all(); }

 private:
  Result<> start();
  Result<> apply_limits(InitConfig& config);
  Result<> await_ready();
  void start_watchdog(MemoryMeter::Sources sources);
  Result<CommandChannel> prepare(const std::optional<Terminal>& terminal);
  Result<> set_paused(bool paused);
  Result<> add_trust_store(std::vector<Mount>& mounts);
  Result<> start_gateway(std::vector<Fd> sockets);
  Result<> start_late_gateway();
  Result<Fd> make_socket(int family);
  // The caller holds `control_mutex_`.
  Result<Fd> ask_init_for_socket(const InitRequest& request);

  SandboxContext& context_;
  SandboxSpec spec_;
  std::uint64_t number_;
  SandboxEvents events_;
  SandboxLayers layers_{context_, spec_};
  std::shared_ptr<ChangeRecord> changes_;
  RunningView running_view_{*this};
  TrustStore trust_;
  std::vector<std::string> not_enforced_;
  std::optional<Cgroup> cgroup_;
  std::optional<InitProcess> init_;
  std::optional<Watchdog> watchdog_;

  mutable std::mutex messages_mutex_;
  std::vector<std::string> warnings_;
  std::string stop_reason_;
  Clock::time_point next_link_search_;

  // Covers the conversation with init. A pause holds it throughout.
  std::mutex control_mutex_;
  std::uint64_t next_command_ = 0;
  std::optional<CommandChannel> spare_;
  // A sandbox with a network has it from the start. Others get it when they need it.
  std::unique_ptr<Gateway> gateway_;
  std::atomic<bool> has_gateway_ = false;
  std::vector<Gateway::Publication> publications_;
};

// A sandbox that is in use. Its workspace counts as busy for as long as any copy of this exists.
struct SandboxLease {
  std::shared_ptr<Sandbox> sandbox;
  // Empty for a use that must not keep the workspace busy, such as an idle service.
  Lease lease;

  Sandbox* operator->() const { return sandbox.get(); }
};

}  // namespace sandboxd
