#pragma once

#include <mutex>
#include <set>

#include "ipc/channel.h"
#include "ipc/messages.h"

namespace sandboxd {

// Tells each client that waits for a reply that the daemon still runs. A client can then tell a
// long command from a daemon that is stopped.
class Heartbeat {
 public:
  // The sending side of one connection.
  class Sender {
   public:
    Sender(Heartbeat& heartbeat, const Fd& socket);
    Sender(const Sender&) = delete;
    Sender& operator=(const Sender&) = delete;
    ~Sender();

    // The client waits from now until the last reply to its request.
    void begin_request();
    Result<> reply(const Reply& message, std::span<const int> descriptors);
    // It never blocks.
    void beat();

   private:
    Heartbeat& heartbeat_;
    const Fd& socket_;
    std::mutex mutex_;
    Clock::time_point waits_since_ = kNever;
  };

  // Call it once in each kHeartbeatInterval.
  void beat();

 private:
  std::mutex mutex_;
  std::set<Sender*> senders_;
};

}  // namespace sandboxd
