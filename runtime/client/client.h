// The client library.
#pragma once

#include <functional>

#include "ipc/daemon_socket.h"
#include "ipc/messages.h"
#include "policy/locations.h"

namespace sandboxd {

// If no daemon is running, starts the sandboxd beside this program, or else the one on the PATH.
Result<Fd> connect_to_daemon(const Locations& locations);
Result<Fd> connect_narrowed(const Locations& locations, const NarrowRequest& ceiling);

// Measures how long the daemon has been silent while a reply is due. Time in which this process did
// not run is not counted, because the daemon may not have run then either.
class HeartbeatMonitor {
 public:
  // After this long, the daemon's heartbeat is well overdue.
  static constexpr std::chrono::seconds kSuspect{3};
  static constexpr std::chrono::seconds kTooLong{6};

  void end() { *this = {}; }
  // Call this no later than `next_check`.
  Clock::duration length();
  [[nodiscard]] Clock::time_point next_check() const { return checked_ + kHeartbeatInterval; }
  // Waits briefly for `events`, of which the first must be the connection. Fails once the silence
  // reaches kTooLong.
  Result<> wait(std::span<pollfd> events, Clock::time_point latest = kNever);

 private:
  Clock::time_point checked_ = Clock::now();
  Clock::duration length_{};
};

// Reads the next message from the daemon, which may be Alive. Call it once the connection is
// readable. A lost connection gives an error that says the daemon stopped.
Result<Received<Reply>> read_message(const Fd& connection);
// Waits for the next message other than Alive.
Result<Received<Reply>> receive_reply(const Fd& connection);
// If the daemon has refused the connection, the error is the daemon's reason.
Result<> send_request(const Fd& connection, const Request& request,
                      std::span<const int> descriptors = {});

// Cancellation and progress reporting for a request that takes time.
struct WaitOptions {
  // The request is cancelled when this becomes readable.
  int cancellation = -1;
  // Called with each notice, and with a progress message every few seconds.
  std::function<void(const std::string&)> on_progress;
};

Result<Received<Reply>> exchange(const Fd& connection, const Request& request,
                                 const WaitOptions& waiting, std::span<const int> descriptors = {});

// Without `on_notice`, notices are dropped.
template <class Answer>
Result<Answer> await_reply(const Fd& connection,
                           const std::function<void(const std::string&)>& on_notice = {}) {
  while (true) {
    Received<Reply> reply = TRY(receive_reply(connection));
    const auto* notice = reply.as<Notice>();
    if (notice == nullptr) return expect<Answer>(std::move(reply.message));
    if (on_notice) on_notice(notice->text);
  }
}

template <class Answer>
Result<Answer> call(const Fd& connection, const Request& request) {
  TRY(send_request(connection, request));
  return await_reply<Answer>(connection);
}

// Describes this process as a Caller: its home, and the variables that the policy keeps.
[[nodiscard]] Caller make_caller(Policy policy, const Locations& locations);

}  // namespace sandboxd
