#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/record.h"
#include "base/units.h"

namespace sandboxd {

inline constexpr std::size_t kLongestSummary = 4096;

// One row of the audit journal.
struct JournalEntry {
  std::uint64_t id = 0;
  // Milliseconds since 1970.
  std::int64_t time = 0;
  std::string workspace_id;
  std::string source;
  // One of kJournalEntryTypes.
  std::string type;
  std::string summary;
  bool success = true;
  double wall_ms = 0;
  // A JSON object, or empty.
  std::string details;
  std::string owner;
  RECORD(JournalEntry, id, time, workspace_id, source, type, summary, success, wall_ms, details,
         owner)
};

inline constexpr std::array kJournalEntryTypes{"lifecycle", "command", "code", "file",
                                               "snapshot",  "apply",   "plan", "security"};

// Reads the journal. The reply is History.
struct HistoryRequest {
  // Each is empty or 0 for no filter.
  std::string workspace_id;
  std::string type;
  std::int64_t since = 0;
  std::uint64_t before_id = 0;
  std::uint64_t limit = 50;
  RECORD(HistoryRequest, workspace_id, type, since, before_id, limit)
};

struct History {
  // The newest is first.
  std::vector<JournalEntry> entries;
  bool has_more = false;
  // These three cover all pages.
  std::map<std::string, std::uint64_t> count_by_type;
  std::uint64_t failed = 0;
  double wall_ms = 0;
  RECORD(History, entries, has_more, count_by_type, failed, wall_ms)
};

}  // namespace sandboxd
