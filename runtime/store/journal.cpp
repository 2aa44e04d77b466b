#include "store/journal.h"

#include <algorithm>
#include <cstdio>

#include "store/database.h"

namespace sandboxd {
namespace {

constexpr Millis kBatchDelay{50};
constexpr Millis kRetryDelay{5000};
// Of the entries that could not be written, the oldest are dropped past this.
constexpr std::size_t kMostHeldBack = 10'000;
constexpr std::uint64_t kMostEntriesInPage = 1000;

constexpr std::array kSetUp{
    "PRAGMA journal_mode = WAL", "PRAGMA synchronous = NORMAL",
    "CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, "
    "workspace TEXT, source TEXT, type TEXT, summary TEXT, success INTEGER, wall_ms REAL, details "
    "TEXT, owner TEXT)",
    "CREATE INDEX IF NOT EXISTS events_by_workspace ON events (workspace)"};

Result<> insert(Database& database, const std::vector<JournalEntry>& entries) {
  TRY(database.run("BEGIN"));
  for (const JournalEntry& entry : entries) {
    TRY(database.run("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {entry.time, entry.workspace_id, entry.source, entry.type, entry.summary,
                      std::int64_t{entry.success}, entry.wall_ms, entry.details, entry.owner}));
  }
  return database.run("COMMIT");
}

}  // namespace

Journal::Journal(std::string path, Millis retention, Listener listener)
    : path_(std::move(path)),
      retention_(retention),
      listener_(std::move(listener)),
      writer_([this](const std::stop_token& stop) { write_in_batches(stop); }) {}

Journal::~Journal() = default;

void Journal::record(const std::string& owner, JournalEntry entry) {
  entry.time = unix_milliseconds();
  entry.summary.resize(std::min(entry.summary.size(), kLongestSummary));
  entry.owner = owner;
  listener_.on_entry(entry);
  const std::scoped_lock lock(mutex_);
  pending_.push_back(std::move(entry));
  if (pending_.size() == 1) recorded_.notify_one();
}

void Journal::write_in_batches(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (bool failed = false; recorded_.wait(lock, stop, [this] { return !pending_.empty(); });) {
    recorded_.wait_for(lock, stop, failed ? kRetryDelay : kBatchDelay, [] { return false; });
    lock.unlock();
    failed = !flush();
    if (failed && stop.stop_requested()) return;
    lock.lock();
  }
}

bool Journal::flush() {
  const std::scoped_lock lock(database_mutex_);
  const Result<> written = write_pending();
  listener_.on_write(written);
  return written.has_value();
}

Result<> Journal::write_pending() {
  std::unique_lock lock(mutex_);
  const Entries entries = std::exchange(pending_, {});
  lock.unlock();
  Result<> written = write_out(entries);
  if (written) return {};
  lock.lock();
  const auto kept = std::span(entries).last(std::min(entries.size(), kMostHeldBack));
  pending_.insert(pending_.begin(), kept.begin(), kept.end());
  recorded_.notify_one();
  return written;
}

Result<> Journal::write_out(const Entries& entries) {
  const auto write = [&]() -> Result<> {
    if (!database_) {
      database_ = TRY(Database::open(path_));
      for (const char* statement : kSetUp) TRY(database_->run(statement));
    }
    if (Clock::now() >= next_expiry_) {
      TRY(database_->run("DELETE FROM events WHERE time < ?",
                         {unix_milliseconds() - retention_.count()}));
      next_expiry_ = Clock::now() + std::min<Millis>(retention_ / 8, std::chrono::hours(1));
    }
    return entries.empty() ? Result<>() : insert(*database_, entries);
  };
  const auto outcome = write();
  if (outcome) return {};
  const bool damaged = database_ && database_->is_damaged();
  database_.reset();
  if (!damaged) return outcome;
  const std::string aside = cat(path_, ".damaged-", unix_milliseconds());
  listener_.on_write(fail(outcome.error().with_remedy("it is kept as " + aside)));
  TRY(check(std::rename(path_.c_str(), aside.c_str()), "move ", path_));
  return write();
}

Result<History> Journal::query(const HistoryRequest& request, const std::string& owner,
                               const Filter& is_visible) {
  if (!request.type.empty() && std::ranges::count(kJournalEntryTypes, request.type) == 0) {
    return invalid(cat("there is no type '", request.type.substr(0, 40), "'"),
                   "the types are " + join(kJournalEntryTypes, ", "));
  }
  const std::scoped_lock lock(database_mutex_);
  TRY(write_pending());
  const std::string where =
      cat(" FROM events WHERE ?1 IN ('', owner) AND time >= ?2 AND ?3 IN ('', type) AND ",
          request.workspace_id.empty() ? "?4 = ''" : "workspace = ?4");
  std::vector<Database::Value> parameters{owner, request.since, request.type, request.workspace_id};

  History history;
  TRY(database_->run(cat("SELECT workspace, source, type, count(*), sum(NOT success), sum(wall_ms)",
                         where, " GROUP BY 1, 2, 3"),
                     parameters, [&](const Database::Row& row) {
                       if (!is_visible(row.text(0), row.text(1))) return true;
                       history.count_by_type[row.text(2)] +=
                           static_cast<std::uint64_t>(row.integer(3));
                       history.failed += static_cast<std::uint64_t>(row.integer(4));
                       history.wall_ms += row.real(5);
                       return true;
                     }));
  parameters.emplace_back(request.before_id == 0 ? INT64_MAX
                                                 : static_cast<std::int64_t>(request.before_id));
  TRY(database_->run(
      cat("SELECT *", where, " AND id < ?5 ORDER BY id DESC"), parameters,
      [&](const Database::Row& row) {
        if (!is_visible(row.text(2), row.text(3))) return true;
        history.has_more = history.entries.size() >= std::min(request.limit, kMostEntriesInPage);
        if (history.has_more) return false;
        history.entries.push_back({static_cast<std::uint64_t>(row.integer(0)), row.integer(1),
                                   row.text(2), row.text(3), row.text(4), row.text(5),
                                   row.integer(6) != 0, row.real(7), row.text(8), row.text(9)});
        return true;
      }));
  return history;
}

}  // namespace sandboxd
