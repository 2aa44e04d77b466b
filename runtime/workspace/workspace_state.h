#pragma once

#include <atomic>
#include <set>

#include "ipc/event_messages.h"
#include "store/store.h"

namespace sandboxd {

// A workspace's record, and what the daemon has to say about it. Its own lock is held only to copy,
// so a reader never waits for an operation.
class WorkspaceState {
 public:
  WorkspaceState(Store& store, WorkspaceRecord record, std::optional<WorkspaceFolder> folder = {});

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& owner() const { return owner_; }
  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const WorkspaceFolder& folder() const { return folder_; }
  [[nodiscard]] std::shared_ptr<const WorkspaceRecord> record() const;
  [[nodiscard]] EventOrigin origin() const { return {id_, owner_, source_}; }

  // The entry names an actor who is not the owner.
  void journal(JournalEntry entry, const std::string& actor = {}) const;

  // Fails if the source, or a live workspace's repository, is gone.
  [[nodiscard]] Result<> check_source() const;
  // What is wrong with the workspace, and what the user can do. The first needs no look at the
  // disk.
  [[nodiscard]] std::vector<std::string> recorded_warnings() const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  void add_warning(std::string text);
  void clear_added_warnings();
  // While this is set, the apply's journal on disk is no sign of a crash.
  void set_applying(bool applying) { applying_ = applying; }

  // The record gets it with the next `save`.
  void note_command(std::string_view command);
  [[nodiscard]] std::string last_command() const;

  // Notes a key that may have left processes here: the owner's, or an admin's.
  void note_visit(const std::string& key_name);
  [[nodiscard]] bool was_visited_by(const std::string& key_name) const;

  // The rest need the workspace's operation lock.

  // Changes the record in memory. The next `save` writes it.
  void update(const std::function<void(WorkspaceRecord&)>& change);
  // Sets the time of last use, and saves that now and then.
  void touch();
  void save();
  // For a workspace that is being removed. Writing its record would bring it back, or replace that
  // of a new workspace with the same id.
  void stop_saving() { may_save_ = false; }

 private:
  Store& store_;
  const std::string id_;
  const std::string owner_;
  const std::string source_;
  const WorkspaceFolder folder_;
  std::atomic<bool> applying_ = false;

  bool unsaved_ = false;
  bool may_save_ = true;
  // The time of last use that this daemon last wrote, or 0.
  std::int64_t saved_use_ = 0;

  mutable std::mutex mutex_;
  std::shared_ptr<const WorkspaceRecord> record_;
  std::string last_command_ = record_->last_command;
  std::set<std::string> visitors_;
  std::vector<std::string> added_warnings_;
};

}  // namespace sandboxd
