#pragma once

#include "init/confinement.h"

namespace sandboxd {

struct Launched {
  pid_t pid = 0;
  // Absent where the kernel refuses a listener.
  Fd listener;
  int exec_errno = 0;
  Fd denial_log;
};

// Forks the command's process and confines it at once, before the command is known. That process
// then waits for the Launch message itself, so a command that was prepared ahead costs one exec.
// Returns after the exec, or with nothing if no command came.
Result<std::optional<Launched>> launch_when_asked(const Fd& channel, const Fd& terminal,
                                                  Confinement& confinement);

}  // namespace sandboxd
