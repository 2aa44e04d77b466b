#pragma once

#include "daemon/daemon.h"

namespace sandboxd {

// One client's connection, as the request handlers see it.
struct Connection {
  Daemon& daemon;
  Fd socket;
  Access access;
  LockTable::Holder locks{daemon.locks};
  mutable Heartbeat::Sender sender{daemon.heartbeat, socket};

  Result<> reply(const Reply& message, std::span<const int> descriptors = {}) const {
    return sender.reply(message, descriptors);
  }
  // Sends one message of a stream, of at most 100K, however long the client takes to make room for
  // it. Returns false without sending if the client ends the request first, or the daemon stops.
  [[nodiscard]] Result<bool> stream(const Reply& message) const;
  // Call it once the socket is readable.
  [[nodiscard]] Result<Received<Request>> next_request() const;

  // A workspace that this connection may not use is reported as missing.
  [[nodiscard]] Result<std::shared_ptr<Workspace>> find_workspace(const std::string& id) const;
  [[nodiscard]] Workspaces visible_workspaces() const;
  // Passes a worker's notices to the client. Any message from the client cancels the worker.
  [[nodiscard]] WorkerObserver observer() const;
  // On a narrowed connection, replaces a request's policy with the ceiling's.
  void apply_ceiling(Policy& policy) const {
    if (access.ceiling) policy = access.ceiling->caller.policy;
  }
  // Records an entry that belongs to no workspace.
  void journal(JournalEntry entry) const {
    daemon.store.journal.record(access.owner(), std::move(entry));
  }
};

// How long a client may take to finish sending a message, or to read one.
inline constexpr std::chrono::seconds kClientTimeout{10};

}  // namespace sandboxd
