#pragma once

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"

namespace sandboxd {

// Blocks every signal, and gives a descriptor that is readable when a child has changed state.
inline Result<Fd> watch_children() {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return own(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for children");
}

inline void acknowledge_children(const Fd& watch) {
  signalfd_siginfo signal{};
  best_effort(read(watch.get(), &signal, sizeof signal));
}

}  // namespace sandboxd
