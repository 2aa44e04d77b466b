#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "spawn/view.h"
#include "wire/caller.h"
#include "wire/key_messages.h"
#include "wire/workspace_messages.h"

namespace sandboxd {

// Workspaces on disk. docs/workspaces.md has the layout.

inline constexpr std::uint64_t kStateFormat = 1;
// A file that cannot be read is set aside under its name and this.
inline constexpr const char* kDamagedEnding = ".damaged";

struct WorkspaceRecord {
  std::string id;
  // Empty if the stored record is damaged. Then only its id and times are known.
  std::string owner = kLocalOwner;
  // A real path, or empty for a workspace that started with no files.
  std::string source;
  // For one of the latter, the folder from which `sandbox-run --continue` finds it.
  std::string started_in;
  // The MCP client whose default workspace this is, if it is one.
  std::optional<std::string> default_for;
  // The frozen copies of the source and of its outer repository, topmost first. A live workspace
  // has none.
  std::vector<std::string> bases;
  std::vector<std::string> git_bases;
  std::optional<Repository> repository;
  // What any policy that it ran under protects.
  std::vector<std::string> protect_on_apply;
  // What the run that made it ran in, and so what `sandbox-run --continue` takes by default.
  ImagePolicy image;
  // Milliseconds since 1970.
  std::int64_t created = 0;
  std::int64_t last_used = 0;
  std::optional<Millis> lifetime;
  std::uint64_t bytes = 0;
  // The machine stopped before its files were known to be on disk.
  bool maybe_incomplete = false;
  // The file time at which it began. Version 0.1.0 stored none.
  std::optional<std::int64_t> source_time;
  // Of its last caller, whose global ignore file a review obeys.
  GitUser git_user;
  RECORD(WorkspaceRecord, id, owner, source, started_in, default_for, bases, git_bases, repository,
         protect_on_apply, image, created, last_used, lifetime, bytes, maybe_incomplete,
         source_time, git_user)

  [[nodiscard]] bool is_damaged() const { return owner.empty(); }
  [[nodiscard]] bool follows_source() const { return is_live() && !source.empty(); }

  [[nodiscard]] bool is_live() const { return bases.empty(); }
};

// The parts of one workspace's folder.
struct WorkspaceFolder {
  std::string path;
  RECORD(WorkspaceFolder, path)

  // All that a snapshot or a fork takes.
  [[nodiscard]] std::string changes() const { return path + "/changes"; }
  [[nodiscard]] std::string upper() const { return cat(changes(), '/', kProjectLayer); }
  [[nodiscard]] std::string git_upper() const { return cat(changes(), '/', kGitLayer); }
  // The copy of git's checkout that lies beneath one of those two.
  [[nodiscard]] std::string checkout(std::string_view layer) const {
    return cat(changes(), '/', kCheckoutLayers, layer);
  }
  [[nodiscard]] std::string baseline() const { return changes() + "/baseline.json"; }
  // For a clone, a layer of what has been applied. It is compared with, and never mounted.
  [[nodiscard]] std::string applied() const { return path + "/applied"; }
  // What the sandbox sees as kDataFolder.
  [[nodiscard]] std::string data() const { return path + "/data"; }
  [[nodiscard]] std::string plans() const { return path + "/plans"; }
  [[nodiscard]] std::string snapshots() const { return path + "/snapshots"; }
  [[nodiscard]] std::string snapshot(const std::string& name) const {
    return cat(snapshots(), '/', name, ".json");
  }
  // It exists from the start of an apply until that is finished or rolled back.
  [[nodiscard]] std::string apply_journal() const { return path + "/apply.json"; }

  [[nodiscard]] std::vector<SnapshotInfo> list_snapshots() const;
};

class WorkspaceStore {
 public:
  // Migrates older state. Refuses, untouched, state that a newer version wrote.
  static Result<> check_format(const std::string& state_folder);

  explicit WorkspaceStore(std::string state_folder) : state_folder_(std::move(state_folder)) {}

  struct Loaded {
    std::vector<WorkspaceRecord> records;
    // By id, for each record that was damaged: what was done, and what the user can do.
    std::map<std::string, std::string> problems;
    std::vector<std::string> remains;
  };
  [[nodiscard]] Result<Loaded> load_all() const;

  // Takes the id, with a folder that becomes a workspace when its record is saved.
  [[nodiscard]] Result<WorkspaceFolder> reserve(const std::string& id) const;
  [[nodiscard]] Result<> save(const WorkspaceRecord& record) const;
  [[nodiscard]] Result<> remove(const std::string& id) const;
  [[nodiscard]] WorkspaceFolder folder_of(const std::string& id) const;

  // A first run has no workspace until it is seen to have changed something. Its layers are in a
  // scratch folder, and its record is noted beside them, for the next daemon if this one dies. The
  // file is made ahead, since that takes longer than to write it.
  static Result<Fd> make_run_note(const std::string& scratch);
  static Result<> note_run(const Fd& note, const WorkspaceRecord& record);
  static Result<WorkspaceRecord> noted_run(const std::string& scratch);
  // Makes a workspace of them, even while they are mounted. It writes no file, so it needs little
  // room. It may be cut short and run again.
  [[nodiscard]] Result<> adopt_run(const std::string& scratch, const std::string& id) const;

  // Overlays are volatile, and clones are not synced. So a mark with the boot's id is left from the
  // first write to a clean stop.
  Result<> mark_unsynced();
  void sync_and_unmark();
  // When the mark was made, if the machine has restarted since.
  [[nodiscard]] std::optional<std::int64_t> interrupted_at() const;

 private:
  void load(const std::string& id, Loaded& loaded) const;
  [[nodiscard]] std::string mark_path() const { return state_folder_ + "/unsynced"; }

  std::string state_folder_;
  std::mutex mutex_;
  bool marked_ = false;
};

}  // namespace sandboxd
