#pragma once

#include "init/confinement.h"

namespace sandboxd {

struct Launched {
  pid_t pid = 0;
  // Empty if the kernel refused to create a seccomp listener.
  Fd listener;
  int exec_errno = 0;
  Fd denial_log;
  bool announces_pid = false;
};

// Forks the command's process and confines it at once, before the command is known. That process
// then waits for the Launch message itself, so starting a prepared command costs only an exec.
// Returns after the exec, or returns nullopt if no command arrived.
Result<std::optional<Launched>> launch_when_asked(const Fd& channel, const Fd& terminal,
                                                  Confinement& confinement);

}  // namespace sandboxd
