#pragma once

#include <map>
#include <set>

#include "init/confinement.h"
#include "ipc/init_messages.h"

namespace sandboxd {

// Answers one command's seccomp notifications. Each answer comes from evaluating the filter on the
// call's registers. The caller's memory never decides an answer, because the caller can change it.
class SyscallListener {
 public:
  SyscallListener(Fd listener, Fd log, const Confinement& confinement)
      : listener_(std::move(listener)), log_(std::move(log)), confinement_(confinement) {}

  [[nodiscard]] int descriptor() const { return listener_.get(); }
  void handle(short poll_events);

  [[nodiscard]] std::vector<Denial> denials() const;
  // The syscalls that reached this listener and were allowed.
  [[nodiscard]] std::vector<int> used_calls() const { return {used_.begin(), used_.end()}; }
  // Whether this process was killed because of the filter.
  [[nodiscard]] bool killed(pid_t process) const { return killed_.contains(process); }

 private:
  void count(const seccomp_data& call, int answer, bool by_fixed_rule = false);
  void kill_caller(const seccomp_notif& notification);
  [[nodiscard]] int clamp_affinity(const seccomp_notif& notification) const;

  Fd listener_;
  Fd log_;
  const Confinement& confinement_;
  std::map<std::pair<bool, int>, Denial> denials_;
  std::set<pid_t> killed_;
  std::set<int> used_;
};

}  // namespace sandboxd
