#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "wire/history_messages.h"

namespace sandboxd {

class Database;

// The audit journal, in SQLite. Events are written in batches, at most 50 ms late, so that no run
// waits for the disk.
class Journal {
 public:
  using Complain = void (*)(const Result<>&);
  using Filter = std::function<bool(const std::string& workspace_id, const std::string& source)>;

  Journal(std::string path, Millis retention, Complain complain);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  void record(const std::string& owner, Event event);
  // Returns when all that was recorded would survive a kill of the daemon. False if the disk
  // refuses; it is then tried again later.
  bool flush();
  // With no owner, everyone's.
  Result<History> query(const HistoryRequest& request, const std::string& owner,
                        const Filter& is_visible);

 private:
  // With their owners.
  using Events = std::vector<std::pair<std::string, Event>>;

  void write_in_batches(const std::stop_token& stop);
  Result<> write_pending();
  Result<> write_out(const Events& events);

  std::string path_;
  Millis retention_;
  Complain complain_;

  std::mutex database_mutex_;
  std::unique_ptr<Database> database_;
  Clock::time_point next_expiry_;

  std::mutex mutex_;
  std::condition_variable_any recorded_;
  Events pending_;
  std::jthread writer_;
};

}  // namespace sandboxd
