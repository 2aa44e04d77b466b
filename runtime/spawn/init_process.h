#pragma once

#include "base/tree/tree_usage.h"
#include "host/identity.h"

namespace sandboxd {

struct IdMap {
  UserIds inside;
  UserIds on_host;
};

// A running sandbox-init, in a new user namespace, waiting for its first message. Destroying this
// kills it, and waits until it and all of its namespace are gone.
class InitProcess {
 public:
  // `namespaces` holds further CLONE_NEW flags.
  static Result<InitProcess> start(int namespaces, const IdMap& ids);

  // Starts a worker in the same way. A root daemon's worker gets no user namespace, because it must
  // access files of every owner.
  static Result<InitProcess> start_worker(const Fd& program, const Identity& identity);

  InitProcess(InitProcess&&) = default;
  InitProcess& operator=(InitProcess&&) = delete;
  ~InitProcess() { kill_and_wait(); }

  [[nodiscard]] const Fd& control() const { return control_; }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool alive() const { return !is_readable(handle_.get()); }
  // Safe from any thread, any number of times.
  void kill() const;
  void kill_and_wait() const;

 private:
  static Result<InitProcess> start_program(const Fd& program, int namespaces, const IdMap& ids);

  InitProcess(pid_t pid, Fd handle, Fd control)
      : pid_(pid), handle_(std::move(handle)), control_(std::move(control)) {}

  pid_t pid_;
  Fd handle_;
  Fd control_;
};

// A sealed copy of a program that is embedded in this one.
Result<Fd> seal_program(const char* name, std::string_view image);

// Like measure_tree, but also measures folders that a workload has made unreadable.
[[nodiscard]] TreeUsage measure_whole_tree(const Folder& folder);

// Whether inotify on an upper layer reports all writes through its overlay. The first call tries
// it.
[[nodiscard]] bool upper_layers_report_writes();

}  // namespace sandboxd
