#pragma once

#include "ipc/messages.h"

namespace sandboxd {

struct FinishedRun {
  Report report;
  // The warnings that were not printed while the command ran.
  std::vector<std::string> unprinted;
  // The pid to signal (0 for our process group), if the user interrupted the command and it died of
  // that.
  std::optional<pid_t> interrupt;

  // Raises SIGINT again, because a shell aborts its loop or script only if its child dies of
  // SIGINT.
  void pass_interrupt_on() const;
};

// Builds a request to run in the current folder, with this process's umask, limits and niceness.
Result<RunRequest> request_from_here(Caller caller, std::vector<std::string> arguments);

// Sends the request with this process's streams and terminal, and acts as the command's proxy until
// it ends: relays its streams, forwards signals, and suspends when it is suspended.
Result<FinishedRun> run_attached(const Fd& daemon, RunRequest request, bool quiet);

}  // namespace sandboxd
