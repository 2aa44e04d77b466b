#pragma once

#include "daemon/daemon.h"

namespace sandboxd {

// One client's connection, as the handlers of its requests see it.
struct Connection {
  Daemon& daemon;
  Fd socket;
  Access access;
  struct {
    std::shared_ptr<Workspace> workspace;
    PlanShelf::Hold plan;
  } held;

  mutable Heartbeat::Sender sender{daemon.heartbeat, socket};

  Result<> reply(const Reply& message, std::span<const int> descriptors = {}) const {
    return sender.reply(message, descriptors);
  }
  // For when the socket is readable.
  [[nodiscard]] Result<Received<Request>> next_request() const;
};

// Serves requests until the client leaves or the daemon stops.
void serve_connection(Daemon& daemon, Fd socket);

}  // namespace sandboxd
