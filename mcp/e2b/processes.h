// Commands that outlast the request that started them, and that any number of clients can follow.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "mcp/e2b/attached_run.h"

namespace sandboxd::e2b {

// What one client has yet to read of a process. Safe from any thread.
class Subscription {
 public:
  struct Unread {
    std::deque<std::pair<Stream, std::string>> output;
    std::optional<Result<Report>> end;
  };

  // If `is_polled`, nobody may ever read it, so the process ends when it is full and does not wait.
  Subscription(Fd ready, bool is_polled) : ready_(std::move(ready)), is_polled_(is_polled) {}

  [[nodiscard]] const Fd& ready() const { return ready_; }
  Unread take();
  void close();
  // Waits until there is room.
  Result<> add(Stream stream, std::string_view bytes);
  void end_with(const Result<Report>& end);

 private:
  const Fd ready_;
  const bool is_polled_;
  std::mutex mutex_;
  std::condition_variable taken_;
  Unread unread_;
  std::size_t bytes_ = 0;
  bool is_closed_ = false;
};

class Process {
 public:
  // Closes the subscription when its last copy goes.
  using Follower = std::shared_ptr<Subscription>;

  std::string sandbox_id;
  std::string owner;
  std::string tag;
  // As the client gave it. It is null for a watcher, which is not listed.
  Json config;
  std::unique_ptr<AttachedRun> run;
  // For a watcher that is polled: its events, and the start of one that is not whole yet.
  Follower backlog;
  std::mutex backlog_mutex;
  std::string unfinished_line;

  // The follower gets the output from now on. It fails if the process has ended.
  Result<Follower> follow(bool is_polled = false);
  [[nodiscard]] bool has_ended() const;
  // Passes the output on, until no process is left that could write any.
  void drive();

 private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Subscription>> subscriptions_;
  bool has_ended_ = false;
};

// Safe from any thread. It must outlive the threads that it starts, as a server's does.
class Processes {
 public:
  // Each takes a thread and some descriptors, so an owner's are bounded.
  Result<> check_room(const std::string& owner, const std::optional<KeyInfo>& key) const;
  // Drives it on a thread of its own.
  Result<> add(const std::shared_ptr<Process>& process);
  // Those that have not ended.
  [[nodiscard]] std::vector<std::shared_ptr<Process>> in(const Sandbox& sandbox) const;

 private:
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<Process>> all_;
};

// Passes the follower's output to `on_output`, and gives the report at the end. In between, it
// sends `keepalive` on the client's Connect stream. It fails if the client goes, or its time is up.
Result<Report> relay(HttpExchange& exchange, Subscription& follower, std::string_view keepalive,
                     const AttachedRun::OnOutput& on_output);

}  // namespace sandboxd::e2b
