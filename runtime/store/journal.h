#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "model/history.h"

namespace sandboxd {

class Database;

// The audit journal, in SQLite. Entries are written in batches, at most 50 ms late, so that no run
// waits for the disk.
class Journal {
 public:
  struct Listener {
    // Called for each entry as it is recorded. It must not block.
    std::function<void(const JournalEntry&)> on_entry;
    // Called with the outcome of each write to the disk.
    std::function<void(const Result<>&)> on_write;
  };
  using Filter = std::function<bool(const std::string& workspace_id, const std::string& source)>;

  Journal(std::string path, Millis retention, Listener listener);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  void record(const std::string& owner, JournalEntry entry);
  // Returns when all that was recorded would survive a kill of the daemon. False if the disk
  // refuses; it is then tried again later.
  bool flush();
  // An empty `owner` stands for all owners.
  Result<History> query(const HistoryRequest& request, const std::string& owner,
                        const Filter& is_visible);

 private:
  using Entries = std::vector<JournalEntry>;

  void write_in_batches(const std::stop_token& stop);
  Result<> write_pending();
  Result<> write_out(const Entries& entries);

  std::string path_;
  Millis retention_;
  Listener listener_;

  std::mutex database_mutex_;
  std::unique_ptr<Database> database_;
  Clock::time_point next_expiry_;

  std::mutex mutex_;
  std::condition_variable_any recorded_;
  Entries pending_;
  std::jthread writer_;
};

}  // namespace sandboxd
