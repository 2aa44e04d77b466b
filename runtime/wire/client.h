// The client library.
#pragma once

#include <functional>

#include "base/locations.h"
#include "wire/messages.h"

namespace sandboxd {

// If none is running, starts the sandboxd beside this program, or else the one on the PATH.
Result<Fd> connect_to_daemon(const Locations& locations);
Result<Fd> connect_narrowed(const Locations& locations, const NarrowRequest& ceiling);

// How long the daemon has said nothing, though it owes a reply. Time in which this process did not
// run is left out, since the daemon may not have run then either.
class Silence {
 public:
  // Its sign of life is overdue by far.
  static constexpr std::chrono::seconds kSuspect{3};
  static constexpr std::chrono::seconds kTooLong{6};

  void end() { *this = {}; }
  // Call it by `next_check` at the latest.
  Clock::duration length();
  [[nodiscard]] Clock::time_point next_check() const { return checked_ + kHeartbeatInterval; }
  // Waits a while for `events`, whose first is the connection. It fails after kTooLong.
  Result<> wait(std::span<pollfd> events, Clock::time_point latest = kNever);

 private:
  Clock::time_point checked_ = Clock::now();
  Clock::duration length_{};
};
[[nodiscard]] Failure daemon_is_silent();

// The next message from the daemon, once the connection is readable. It may be Alive. A lost
// connection becomes an error that says so.
Result<Received<Reply>> read_message(const Fd& connection);
// Waits for the next that is not Alive.
Result<Received<Reply>> receive_reply(const Fd& connection);
// If the daemon has refused the connection, the error is its reason.
Result<> send_request(const Fd& connection, const Request& request,
                      std::span<const int> descriptors = {});

// Whoever waits for a request that takes time.
struct Waiting {
  // The request is cancelled when this becomes readable.
  int cancellation = -1;
  // Gets each notice, and a word every few seconds.
  std::function<void(const std::string&)> on_progress;
};

Result<Received<Reply>> exchange(const Fd& connection, const Request& request,
                                 const Waiting& waiting, std::span<const int> descriptors = {});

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

// This process as a caller: its home, and those of its variables that the policy keeps.
[[nodiscard]] Caller make_caller(Policy policy, const Locations& locations);

}  // namespace sandboxd
