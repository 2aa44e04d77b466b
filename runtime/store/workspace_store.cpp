#include "store/workspace_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/folder.h"
#include "base/path.h"
#include "base/tree/remove_tree.h"
#include "store/formats.h"

namespace sandboxd {
namespace {

// Without its record, nothing says what a workspace's changes are changes to.
constexpr const char* kBackupFile = "workspace.backup.json";

// Marks a folder that is being made or removed. Any other with no record holds the user's work.
constexpr const char* kUnfinishedMark = "unfinished";

Result<WorkspaceRecord> read_record(const std::string& path) {
  WorkspaceRecord record = TRY(from_stored<WorkspaceRecord>(TRY(read_file(path))));
  if (record.created == 0 || record.is_damaged()) return invalid("it lacks fields");
  return record;
}

std::string boot_id() { return read_file("/proc/sys/kernel/random/boot_id").value_or(""); }

}  // namespace

Result<WorkspaceStore::Loaded> WorkspaceStore::load_all() const {
  const Folder folder = TRY(Folder::create(folder_of("").path));
  folder.spread_children();
  Loaded loaded;
  for (const std::string& id : TRY(folder.names())) {
    if (check_name(id) && folder.open_file(id, O_PATH | O_DIRECTORY)) load(id, loaded);
  }
  return loaded;
}

void WorkspaceStore::load(const std::string& id, Loaded& loaded) const {
  const std::string path = join_path(folder_of(id).path, kWorkspaceFile);
  const std::string backup = join_path(folder_of(id).path, kBackupFile);
  auto record = read_record(path);
  if (record) {
    record->id = id;
    if (!path_exists(backup))
      best_effort(replace_file(backup, to_stored(*record), Durability::survives_crash));
    loaded.records.push_back(std::move(*record));
    return;
  }
  if (record.error().error_number == ENOENT && !path_exists(backup) &&
      (path_exists(join_path(folder_of(id).path, kUnfinishedMark)) ||
       (!path_exists(folder_of(id).changes()) && folder_of(id).packed_files().empty()))) {
    loaded.remains.push_back(folder_of(id).path);
    return;
  }
  const std::string cause = cat(path, " is damaged (", record.error().message, ')');
  if (auto copy = read_record(backup)) {
    copy->id = id;
    // The copy's time may be old, and the workspace must not expire because of that.
    copy->last_used = unix_milliseconds();
    if (link(path.c_str(), (path + kDamagedEnding).c_str()) == 0 || errno == ENOENT ||
        errno == EEXIST)
      best_effort(save(*copy));
    loaded.problems[id] = cat(cause, ", so its backup is used; nothing of ", id, " is lost");
    loaded.records.push_back(std::move(*copy));
    return;
  }
  struct stat status{};
  const std::int64_t time = stat(path.c_str(), &status) == 0
                                ? (nanoseconds_of(status.st_ctim) / 1'000'000) + 1000
                                : unix_milliseconds();
  loaded.records.push_back({.id = id, .owner = "", .created = time, .last_used = time});
  loaded.problems[id] = cat(cause, ", so the source of ", id,
                            " is unknown; copy its changed files out with sandbox-ctl cp ", id,
                            ":. DEST, and then use sandbox-ctl rm ", id);
}

Result<WorkspaceFolder> WorkspaceStore::reserve(const std::string& id) const {
  TRY(check_name(id));
  WorkspaceFolder folder = folder_of(id);
  if (mkdir(folder.path.c_str(), 0700) == 0) {
    best_effort(open_file(join_path(folder.path, kUnfinishedMark), O_WRONLY | O_CREAT));
    return folder;
  }
  if (errno != EEXIST) return fail_errno("create workspace ", id);
  return fail(ErrorKind::conflict, cat("a workspace called '", id, "' exists already"),
              "choose another name, or remove that one");
}

Result<> WorkspaceStore::save(const WorkspaceRecord& record) const {
  // The damaged file stays as it is, since the user may yet mend it.
  if (record.is_damaged()) return {};
  const std::string folder = folder_of(record.id).path;
  const std::string text = to_stored(record);
  TRY(replace_file(join_path(folder, kWorkspaceFile), text, Durability::survives_power_cut));
  best_effort(replace_file(join_path(folder, kBackupFile), text, Durability::survives_crash));
  unlink(join_path(folder, kUnfinishedMark).c_str());
  return {};
}

Result<> WorkspaceStore::remove(const std::string& id) const {
  const std::string folder = folder_of(id).path;
  TRY(remove_tree(join_path(folder, kBackupFile)));
  // A rename needs no room on the disk.
  if (rename(join_path(folder, kWorkspaceFile).c_str(),
             join_path(folder, kUnfinishedMark).c_str()) < 0 &&
      errno != ENOENT)
    return fail_errno("remove ", id);
  TRY(remove_tree(folder_of(id).changes()));
  return remove_tree(folder_of(id).path);
}

WorkspaceFolder WorkspaceStore::folder_of(const std::string& id) const {
  return {join_path(state_folder_ + "/workspaces", id)};
}

Result<> WorkspaceStore::note_run(const Fd& note, const WorkspaceRecord& record) {
  return write_all(note.get(), to_stored(record));
}

Result<WorkspaceRecord> WorkspaceStore::noted_run(const std::string& scratch) {
  WorkspaceRecord record = TRY(read_record(join_path(scratch, kWorkspaceFile)));
  TRY(check_name(record.id));
  return record;
}

Result<> WorkspaceStore::adopt_run(const std::string& scratch, const std::string& id) const {
  const Folder from = TRY(Folder::open(scratch));
  const Folder changes = TRY(Folder::create(folder_of(id).changes()));
  // The record comes first and goes last, so that no layer is ever without one.
  const std::string record = join_path(folder_of(id).path, kWorkspaceFile);
  if (linkat(from.get(), kWorkspaceFile, AT_FDCWD, record.c_str(), 0) < 0 && errno != EEXIST)
    return fail_errno("create ", record);
  TRY(move_layers(from, changes));
  return remove_tree(from, kWorkspaceFile);
}

Result<> WorkspaceStore::move_layers(const Folder& scratch, const Folder& changes) {
  for (const std::string& name : TRY(scratch.names())) {
    if (name == kProjectLayer || name == kGitLayer || name.starts_with(kCheckoutLayers) ||
        name.starts_with(kSystemLayers))
      TRY(check(renameat(scratch.get(), name.c_str(), changes.get(), name.c_str()), "move ", name));
  }
  return {};
}

Result<> WorkspaceStore::mark_unsynced() {
  if (marked_) return {};
  const std::scoped_lock lock(mutex_);
  // The mark of a daemon that was killed in this boot stays, with its time.
  if (!marked_ && read_file(mark_path()) != boot_id())
    TRY(replace_file(mark_path(), boot_id(), Durability::survives_power_cut));
  marked_ = true;
  return {};
}

void WorkspaceStore::sync_and_unmark() {
  const std::scoped_lock lock(mutex_);
  const auto folder = Folder::open(state_folder_);
  if (path_exists(mark_path()) && folder && syncfs(folder->get()) == 0) unlink(mark_path().c_str());
  marked_ = false;
}

std::optional<std::int64_t> WorkspaceStore::interrupted_at() const {
  struct stat status{};
  if (stat(mark_path().c_str(), &status) < 0 || read_file(mark_path()) == boot_id())
    return std::nullopt;
  return nanoseconds_of(status.st_mtim) / 1'000'000;
}

}  // namespace sandboxd
