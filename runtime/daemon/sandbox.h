#pragma once

#include "daemon/gateway.h"
#include "daemon/sandbox_spec.h"
#include "limits/process_census.h"
#include "limits/watchdog.h"
#include "spawn/init_process.h"
#include "wire/init_messages.h"

namespace sandboxd {

// The line to one command's shepherd.
struct CommandChannel {
  std::uint64_t id = 0;
  Fd socket;
};

// A running sandbox. Destroying it ends its processes and removes its scratch files, which takes
// milliseconds: do that off a caller's path. sandbox_network.cpp has its network.
class Sandbox {
 public:
  static Result<std::shared_ptr<Sandbox>> build(Host& host, SandboxSpec spec);

  Sandbox(Host& host, SandboxSpec spec);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  [[nodiscard]] const SandboxSpec& spec() const { return spec_; }
  [[nodiscard]] bool alive() const { return init_->alive(); }
  [[nodiscard]] bool has_cgroup() const { return cgroup_.has_value(); }
  [[nodiscard]] const std::vector<std::string>& not_enforced() const { return not_enforced_; }
  // Where the changes to one of the overlays that can be kept are.
  [[nodiscard]] std::string upper_of(std::string_view layer) const;
  // A single-use sandbox has those here, until they are moved into a workspace.
  [[nodiscard]] const std::string& scratch() const { return scratch_; }
  [[nodiscard]] const Fd& run_note() const { return run_note_; }
  void note_moved_layers(std::string folder) { layers_ = std::move(folder); }
  // The caller is then the one to remove it.
  std::string give_up_scratch() { return std::exchange(scratch_, {}); }
  // For a single-use sandbox in an image.
  [[nodiscard]] bool changed_its_system() const { return measure_system() != system_at_start_; }
  [[nodiscard]] Watchdog& watchdog() { return *watchdog_; }
  [[nodiscard]] Result<Folder> open_temporary_folder() const {
    return watchdog_->memory_files().open_folder(kTemporaryFolder);
  }
  // The files and folders of the project that a process has open, other than its top.
  [[nodiscard]] HeldFiles held_project_files() const;
  // What the set-up had to say. Each caller gets only what no earlier one has.
  std::vector<std::string> take_warnings();
  void add_warning(std::string text);

  Result<Gateway::Publication> publish(PublishedPort port);
  // For as long as the sandbox lasts. A failure becomes a warning.
  void publish_for_good(PublishedPort port);
  Result<Fd> connect_inside(std::uint16_t port);
  [[nodiscard]] bool listens_on(std::uint16_t port) { return connect_inside(port).has_value(); }
  [[nodiscard]] std::uint64_t network_mark() const { return has_network() ? gateway_->mark() : 0; }
  [[nodiscard]] NetworkEvents network_events_since(std::uint64_t mark) {
    return has_network() ? gateway_->events_since(mark) : NetworkEvents{};
  }

  // Has init fork and confine the process of the next command now.
  void prepare_spare();
  Result<CommandChannel> open_channel(const std::optional<Terminal>& terminal);
  // Without an id, every command.
  void signal_tree(std::optional<std::uint64_t> id, int number);
  // For the reports of the commands that a kill is about to end.
  void set_stop_reason(std::string reason) {
    stop_reason_ = std::make_shared<const std::string>(std::move(reason));
  }
  [[nodiscard]] std::string stop_reason() const { return *stop_reason_.load(); }
  void begin_kill() const { init_->kill(); }
  // Returns when no process of the sandbox is left.
  void kill() const { init_->kill_and_wait(); }
  // The same, and then nothing holds its overlays, so their upper layers may be moved or mounted
  // again.
  void release_layers();
  // Makes the host's latest edits of the source show. `planned` is what a new sandbox would get.
  // A path that is in use stays as it was, so unless `is_at_rest`, the next refresh tries again.
  Result<> refresh(const SandboxSpec& planned, bool is_at_rest);
  // The project's upper layer has been changed from outside, which the next refresh must show.
  void note_changed_layers() { shown_edition_.reset(); }

  struct Resume {
    void operator()(Sandbox* sandbox) const;
  };
  using Paused = std::unique_ptr<Sandbox, Resume>;
  // No workload runs, and no command starts, for as long as the result is held.
  Result<Paused> pause();
  // Shows what was changed in its layers during the pause, before any workload goes on.
  Result<> remount(const Paused& paused);

 private:
  Result<> start();
  Result<> limit(LaunchPlan& plan);
  Result<> map_owner(Mount& mount, std::vector<Fd>& descriptors);
  Result<> add_layers(Mount& mount, std::size_t index, WatchedSandbox& watched);
  Result<> make_layer(const std::string& path, mode_t mode) const;
  Result<> add_stand_in_layer(Mount& mount);
  Result<> add_checkout_layer(Mount& mount) const;
  Result<Mount> data_mount(WatchedSandbox& watched);
  [[nodiscard]] TreeUsage measure_system() const;
  Result<> copy_stand_ins();
  Result<> set_paused(bool paused);
  [[nodiscard]] bool has_network() const { return spec_.network.reaches_anything(); }
  Result<> start_gateway(std::vector<Fd> sockets);
  Result<Fd> make_socket(int family);
  Result<> await_ready(WatchedSandbox watched);
  Result<CommandChannel> prepare(const std::optional<Terminal>& terminal);

  Host& host_;
  SandboxSpec spec_;
  std::uint64_t number_;
  std::string scratch_;
  // The folder with the layers that a workspace keeps.
  std::string layers_;
  Fd run_note_;

  std::vector<std::string> not_enforced_;
  std::optional<Cgroup> cgroup_;
  std::optional<InitProcess> init_;
  std::vector<Fd> kept_overlays_;
  // Of the source, when the project was last mounted. Its workspace's lock covers it.
  std::optional<std::uint64_t> shown_edition_;
  // It has the mount points.
  TreeUsage system_at_start_;
  std::atomic<std::shared_ptr<const std::string>> stop_reason_ =
      std::make_shared<const std::string>();

  std::mutex mutex_;
  std::vector<std::string> warnings_;
  std::uint64_t next_command_ = 0;
  std::optional<CommandChannel> spare_;
  std::optional<Watchdog> watchdog_;
  // With a network, it is there from the start. Otherwise it comes with the first published port.
  std::unique_ptr<Gateway> gateway_;
  std::vector<Gateway::Publication> publications_;
};

}  // namespace sandboxd
