#pragma once

#include "wire/messages.h"

namespace sandboxd {

struct FinishedRun {
  Report report;
  // The warnings that were not printed while it ran.
  std::vector<std::string> unprinted;
  // Whom to signal, if the user interrupted the command and it died of that.
  std::optional<pid_t> interrupt;

  // A shell ends its loop or script only for a child that dies of the signal.
  void pass_interrupt_on() const;
};

// To run in the current folder, with this process's umask, limits and niceness.
Result<RunRequest> request_from_here(Caller caller, std::vector<std::string> arguments);

// Sends the request with this process's streams and terminal, and stands in for the command until
// it ends: relays its streams, forwards signals, and stops when it is stopped.
Result<FinishedRun> run_attached(const Fd& daemon, RunRequest request, bool quiet);

}  // namespace sandboxd
