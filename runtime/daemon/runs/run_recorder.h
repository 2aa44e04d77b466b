#pragma once

#include "daemon/connection.h"

namespace sandboxd {

// Tells subscribers and the journal about one run. Make it before the run starts.
class RunRecorder {
 public:
  struct Run {
    // For events: "run", "job", "call" or "file".
    std::string kind;
    std::string command;
    // The type of its journal entry, or empty if it gets none.
    std::string entry_type = "command";
  };

  RunRecorder(const Connection& connection, std::shared_ptr<Workspace> workspace, Run run);
  // For a run in a single-use sandbox.
  RunRecorder(const Connection& connection, const std::string& project, Run run);

  [[nodiscard]] const EventOrigin& origin() const { return origin_; }
  [[nodiscard]] const std::string& command() const { return run_.command; }

  void announce_start() const;
  void announce_end(const Report& report) const;
  // Writes the journal's entries, and announces the end.
  void record_end(const Report& report) const;

 private:
  RunRecorder(const Connection& connection, EventOrigin origin, Run run);

  Daemon& daemon_;
  std::shared_ptr<Workspace> workspace_;
  EventOrigin origin_;
  Run run_;
  std::string actor_;
  std::int64_t file_time_at_start_ = coarse_file_time();
};

}  // namespace sandboxd
