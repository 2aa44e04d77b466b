#include "workspace/workspace_state.h"

#include "base/path.h"
#include "telemetry/audit.h"
#include "telemetry/log.h"

namespace sandboxd {

WorkspaceState::WorkspaceState(Store& store, WorkspaceRecord record,
                               std::optional<WorkspaceFolder> folder)
    : store_(store),
      id_(record.id),
      owner_(record.owner),
      source_(record.source),
      folder_(std::move(folder).value_or(store.workspaces.folder_of(id_))),
      saved_use_(record.last_used < store.opened ? 0 : record.last_used),
      record_(std::make_shared<const WorkspaceRecord>(std::move(record))) {}

std::shared_ptr<const WorkspaceRecord> WorkspaceState::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

void WorkspaceState::journal(JournalEntry entry, const std::string& actor) const {
  if (!actor.empty() && actor != owner_) name_actor(entry, actor);
  entry.workspace_id = id_;
  entry.source = source_;
  store_.journal.record(owner_, std::move(entry));
}

Result<> WorkspaceState::check_source() const {
  const auto now = record();
  const bool needs_repository = now->repository && now->is_live();
  for (const std::string& path : {source_, needs_repository ? now->repository->git_folder : ""}) {
    if (const auto folder = path.empty() ? Folder() : Folder::open_without_links(path); !folder) {
      return fail(
          folder.error()
              .while_doing(cat("the source of ", id_, " is gone"))
              .with_remedy(cat("put the folder back, or copy the files out with sandbox-ctl cp ",
                               id_, ":. DEST")));
    }
  }
  return {};
}

std::vector<std::string> WorkspaceState::recorded_warnings() const {
  if (!record()->maybe_incomplete) return {};
  return {cat("the machine stopped before the files of ", id_,
              " were known to be on disk, so they may be incomplete")};
}

std::vector<std::string> WorkspaceState::warnings() const {
  std::vector<std::string> all = recorded_warnings();
  if (const auto found = check_source(); !found) all.push_back(found.error().describe());
  if (!applying_ && path_exists(folder_.apply_journal()))
    all.push_back(
        cat("an apply of ", id_, " was cut short; the next one first finishes or undoes it"));
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(added_warnings_, std::back_inserter(all));
  return all;
}

void WorkspaceState::add_warning(std::string text) {
  const std::scoped_lock lock(mutex_);
  added_warnings_.push_back(std::move(text));
}

void WorkspaceState::clear_added_warnings() {
  const std::scoped_lock lock(mutex_);
  added_warnings_.clear();
}

void WorkspaceState::note_command(std::string_view command) {
  const std::scoped_lock lock(mutex_);
  last_command_ = command.substr(0, kLongestLastCommand);
}

std::string WorkspaceState::last_command() const {
  const std::scoped_lock lock(mutex_);
  return last_command_;
}

void WorkspaceState::note_visit(const std::string& key_name) {
  const std::scoped_lock lock(mutex_);
  visitors_.insert(key_name);
}

bool WorkspaceState::was_visited_by(const std::string& key_name) const {
  const std::scoped_lock lock(mutex_);
  return visitors_.contains(key_name);
}

void WorkspaceState::update(const std::function<void(WorkspaceRecord&)>& change) {
  auto changed = std::make_shared<WorkspaceRecord>(*record());
  change(*changed);
  unsaved_ = true;
  const std::scoped_lock lock(mutex_);
  record_ = std::move(changed);
}

void WorkspaceState::touch() {
  constexpr std::int64_t kSaveIntervalMilliseconds = 60'000;
  const std::int64_t now = unix_milliseconds();
  update([&](WorkspaceRecord& changed) { changed.last_used = now; });
  // After a power cut, the stored time tells which workspaces were in use.
  if (now - saved_use_ > kSaveIntervalMilliseconds) save();
}

void WorkspaceState::save() {
  if (const std::string command = last_command(); command != record()->last_command)
    update([&](WorkspaceRecord& changed) { changed.last_command = command; });
  if (!unsaved_ || !may_save_) return;
  const auto now = record();
  const Result<> saved = store_.workspaces.save(*now);
  log_if_failed(saved);
  unsaved_ = !saved;
  saved_use_ = now->last_used;
}

}  // namespace sandboxd
