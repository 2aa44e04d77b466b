#include "ipc/report.h"

#include <array>
#include <csignal>

namespace sandboxd {

int Report::exit_status() const {
  if (verdict == Verdict::timeout) return 124;
  if (signal) return 128 + *signal;
  const int code = exit_code.value_or(125);
  // A command that was stopped by a limit has failed, even if it exited with 0 before the kill.
  return code == 0 && verdict != Verdict::exited ? 128 + SIGKILL : code;
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames{"exited",    "signaled", "timeout",  "out_of_memory",
                              "disk_full", "seccomp",  "cancelled"};
  return kNames.at(std::to_underlying(verdict));
}

}  // namespace sandboxd
