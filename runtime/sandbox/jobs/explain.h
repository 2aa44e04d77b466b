// Turns what was observed of a command into its report. The first cause wins.
#pragma once

#include "egress/network_log.h"
#include "ipc/init_messages.h"
#include "ipc/report.h"
#include "limits/usage.h"

namespace sandboxd {

// Why the daemon stopped a command, if it did.
enum class StopCause : std::uint8_t { none, timeout, cancelled, daemon_stopping };

struct Observations {
  std::string program;
  Limits limits;
  // How this caller names its timeout.
  std::string timeout_option = "--timeout";
  bool has_cgroup = false;
  // The sandbox has less than the caller asked for, because of its key's quota.
  bool memory_held_back = false;
  bool disk_held_back = false;
  Clock::duration wall{};
  StopCause stop_cause = StopCause::none;
  // Why the whole sandbox was ended, if the daemon did that.
  std::string stop_reason;
  // Absent if the shepherd vanished first.
  std::optional<CommandExited> exit;
  Usage usage;
  NetworkEvents network;
  // See view/clues.h.
  std::vector<std::string> clues;

  [[nodiscard]] bool failed() const { return !exit || exit->wait_status != 0; }
};

struct LimitWarning {
  std::string_view limit;
  std::string text;
};

// One for each limit of which 80% is used.
[[nodiscard]] std::vector<LimitWarning> near_limits(const Observations& seen);
[[nodiscard]] Report explain(const Observations& seen);

}  // namespace sandboxd
