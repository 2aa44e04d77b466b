#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/folder.h"
#include "base/names.h"
#include "policy/caller.h"
#include "store/workspace_folder.h"
#include "store/workspace_record.h"

namespace sandboxd {

// Workspaces on disk. docs/workspaces.md has the layout.

class WorkspaceStore {
 public:
  explicit WorkspaceStore(std::string state_folder) : state_folder_(std::move(state_folder)) {}

  struct Loaded {
    std::vector<WorkspaceRecord> records;
    // By id, for each record that was damaged: what was done, and what the user can do.
    std::map<std::string, std::string> problems;
    // The folders of workspaces whose making or removal was cut short.
    std::vector<std::string> remains;
  };
  [[nodiscard]] Result<Loaded> load_all() const;

  // Takes the id, with a folder that becomes a workspace when its record is saved.
  [[nodiscard]] Result<WorkspaceFolder> reserve(const std::string& id) const;
  [[nodiscard]] Result<> save(const WorkspaceRecord& record) const;
  [[nodiscard]] Result<> remove(const std::string& id) const;
  [[nodiscard]] WorkspaceFolder folder_of(const std::string& id) const;

  // A first run has no workspace until it is seen to have changed something. Its layers are in a
  // scratch folder, and its record is noted beside them, for the next daemon if this one dies.
  static Result<> note_run(const Fd& note, const WorkspaceRecord& record);
  static Result<WorkspaceRecord> noted_run(const std::string& scratch);
  // Makes a workspace of a first run's layers, even while they are mounted. It writes no file, so
  // it needs little room. It is safe to call again after it was cut short.
  [[nodiscard]] Result<> adopt_run(const std::string& scratch, const std::string& id) const;

  // Moves the layers that a workspace keeps.
  static Result<> move_layers(const Folder& scratch, const Folder& changes);

  // Overlays are volatile, and clones are not synced. So a file with the boot's id exists from the
  // first write until a clean stop, and tells the next daemon of a power cut.
  Result<> mark_unsynced();
  void sync_and_unmark();
  // When the mark was made, if the machine has restarted since.
  [[nodiscard]] std::optional<std::int64_t> interrupted_at() const;

 private:
  void load(const std::string& id, Loaded& loaded) const;
  [[nodiscard]] std::string mark_path() const { return state_folder_ + "/unsynced"; }

  std::string state_folder_;
  std::mutex mutex_;
  std::atomic<bool> marked_ = false;
};

}  // namespace sandboxd
