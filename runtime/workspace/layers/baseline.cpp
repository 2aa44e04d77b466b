#include "workspace/layers/baseline.h"

#include "base/files.h"
#include "base/path.h"
#include "base/tree/file_time.h"
#include "base/tree/hash.h"
#include "base/tree/overlay_marks.h"
#include "model/source_edit.h"
#include "workspace/layers/baseline_notes.h"

namespace sandboxd {
namespace {

bool was_copied_up(const Folder& upper, const std::string& name) {
  return lgetxattr(join_path(upper.descriptor().proc_path(), name).c_str(), "user.overlay.origin",
                   nullptr, 0) >= 0;
}

bool matches_note(const Baseline::Note& note, const Folder* folder, const std::string& name,
                  const std::optional<struct stat>& status) {
  if (note.disputed || note.mode != (status ? status->st_mode & kComparedBits : 0)) return false;
  if (!status || S_ISDIR(note.mode)) return true;
  return status->st_size <= std::max(kLargestMerged, note.size) &&
         hash_of(*folder, name, note.mode) == note.hash;
}

}  // namespace

bool was_moved(const struct stat& folder, std::int64_t since) {
  return may_have_changed_since(folder, since) &&
         nanoseconds_of(folder.st_ctim) != nanoseconds_of(folder.st_mtim);
}

Baseline::Note first_note(const Folder& upper, const Folder& source, const std::string& name,
                          const std::optional<struct stat>& status, const SourceWindow& window) {
  Baseline::Note note{.since = window.since};
  if (!status) {
    // It came from the source, which may have lost it since.
    note.disputed = window.entries_changed && was_copied_up(upper, name);
    return note;
  }
  note.mode = status->st_mode & kComparedBits;
  note.inode = status->st_ino;
  if (S_ISDIR(note.mode)) {
    // A later change of its entries covers the trace of a move, and the workspace saw neither.
    note.disputed = window.edits_were_hidden
                        ? window.moved || may_have_changed_since(*status, window.since)
                        : was_moved(*status, window.since);
    return note;
  }
  note.changed = nanoseconds_of(status->st_ctim);
  if (status->st_size <= kLargestMerged) note.hash = hash_of(source, name, note.mode).value_or("");
  // After the reading, or an edit that is saved meanwhile would pass for the old content.
  const auto after = source.status(name);
  note.disputed = window.moved || !after || after->st_ino != note.inode ||
                  may_have_changed_since(*after, window.since);
  return note;
}

bool differs_from_note(const Baseline::Note& note, const Folder* folder, const std::string& name,
                       const std::optional<struct stat>& status) {
  const bool is_same_version = status && !S_ISDIR(status->st_mode) &&
                               status->st_ino == note.inode &&
                               nanoseconds_of(status->st_ctim) == note.changed;
  return note.disputed || (!is_same_version && !matches_note(note, folder, name, status));
}

Result<> Baseline::note_base(const std::string& path, const Folder& folder, const std::string& name,
                             const std::string& known_hash) {
  const auto known = notes.find(path);
  Note note{.since = since_of(path)};
  if (known != notes.end()) {
    note.hides = known->second.hides;
    note.applied = known->second.applied;
  }
  if (const auto status = folder.status(name); status && !is_whiteout(*status)) {
    note.mode = status->st_mode & kComparedBits;
    if (S_ISREG(note.mode) || S_ISLNK(note.mode)) {
      note.hash = known_hash.empty() ? TRY(hash_of(folder, name, note.mode)) : known_hash;
      note.size = status->st_size;
    }
  }
  notes[path] = std::move(note);
  return {};
}

void Baseline::note_missing(const std::string& path, const Folder& source,
                            std::optional<std::int64_t> since) {
  if (notes.contains(path)) return;
  note_missing(parent_of(path), source, since);
  const Folder parent = source.open_folder(parent_of(path)).value_or(Folder());
  const auto status = parent.status(name_of(path));
  const bool is_unseen = status && S_ISDIR(status->st_mode) && is_beneath_opaque(path) &&
                         may_have_moved_in(path, *status);
  notes[path] = first_note({}, parent, name_of(path), status, {since.value_or(INT64_MAX)});
  if (is_unseen) notes[path].disputed = true;
  // The workspace has not seen what the source has gained in a folder that it has removed.
  const Note& above = notes.at(parent_of(path));
  notes[path].hides = above.hides;
  notes[path].since = above.hides ? above.since : since.value_or(command_started);
}

bool Baseline::note_before_move(const std::string& path, const Folder& source) {
  const auto known = notes.find(path);
  const bool is_new = known == notes.end();
  if (!is_new && (!S_ISREG(known->second.mode) || !known->second.hash.empty())) return false;
  // The move changes its folder's ctime too.
  const bool noted_folder = note_before_move(parent_of(path), source);
  const auto folder = source.open_folder(parent_of(path));
  const std::string name = name_of(path);
  const auto status = folder ? folder->status(name) : std::nullopt;
  if (!status || !notes.contains(parent_of(path))) return noted_folder;

  Note note = is_new ? Note{.since = since_of(path), .hides = true} : known->second;
  note.mode = status->st_mode & kComparedBits;
  note.inode = status->st_ino;
  if (!S_ISDIR(note.mode)) {
    note.changed = nanoseconds_of(status->st_ctim);
    note.size = status->st_size;
    note.hash = hash_of(*folder, name, note.mode).value_or("");
  }
  // After the reading, or an edit that is saved meanwhile would pass for the old content.
  const auto after = folder->status(name);
  if (!after || after->st_ino != note.inode ||
      (S_ISDIR(note.mode) ? may_have_moved_in(path, *after)
                          : note.hash.empty() || source_has_changed(path, &*folder, after)))
    return noted_folder;
  notes[path] = std::move(note);
  return true;
}

void Baseline::forget(const std::string& path) {
  // '0' is the character after '/'.
  notes.erase(notes.lower_bound(path + '/'), notes.lower_bound(path + '0'));
  notes.erase(path);
}

bool Baseline::settle(const std::map<std::string, std::uint64_t>& replaced_folders) {
  bool altered = !replaced_folders.empty();
  for (const auto& [path, inode] : replaced_folders) {
    if (const auto note = notes.find(path); note != notes.end()) note->second.inode = inode;
    stored.unsaved.insert(path);
  }
  for (const std::string& path : std::exchange(rebased, {})) {
    if (!notes.contains(path)) continue;
    Note& note = notes[path];
    stored.unsaved.insert(path);
    note.rebased_to.clear();
    note.earlier_hash.clear();
    note.earlier_mode = 0;
    altered = true;
  }
  return altered;
}

Result<> Baseline::note_applied(const std::string& path, const Folder& upper, const Folder& source,
                                bool is_added, const std::string& known_hash) {
  const std::string name = name_of(path);
  const auto ours = upper.status(name);
  // Nothing is left beneath it. '0' is the character after '/'.
  if (!ours || !S_ISDIR(ours->st_mode))
    notes.erase(notes.lower_bound(path + '/'), notes.lower_bound(path + '0'));
  if (!ours) {
    notes.erase(path);
    return {};
  }
  TRY(note_base(path, upper, name, known_hash));
  Note& note = notes[path];
  if (is_added) note.applied = !is_in_git_folder(path);
  if (const auto theirs = source.status(name); theirs && S_ISDIR(note.mode))
    note.inode = theirs->st_ino;
  return {};
}

std::string Baseline::nearest_noted(std::string path) const {
  while (!notes.contains(path)) path = parent_of(path);
  return path;
}

std::int64_t Baseline::since_of(const std::string& path) const {
  return notes.at(nearest_noted(path)).since;
}

bool Baseline::is_beneath_opaque(std::string path) const {
  while (!(path = parent_of(path)).empty()) {
    if (const auto note = notes.find(path); note != notes.end() && note->second.hides) return true;
  }
  return false;
}

bool Baseline::may_have_moved_in(const std::string& path, const struct stat& folder) const {
  const auto found = notes.find(path);
  if (found == notes.end()) return may_have_changed_since(folder, since_of(path));
  const Note& note = found->second;
  return (note.disputed || note.inode != folder.st_ino) && (note.hides || is_beneath_opaque(path));
}

bool Baseline::source_has_changed(const std::string& path, const Folder* folder,
                                  const std::optional<struct stat>& status) const {
  const auto found = notes.find(path);
  if (found != notes.end()) return differs_from_note(found->second, folder, name_of(path), status);
  if (!status || S_ISDIR(status->st_mode)) return false;
  // Where the source had no folder, all is new, however old its times are.
  const std::string above = nearest_noted(path);
  const Note& note = notes.at(above);
  return (!above.empty() && !S_ISDIR(note.mode)) || may_have_changed_since(*status, note.since);
}

bool Baseline::is_as_noted(const std::string& path, const Folder* folder,
                           const std::optional<struct stat>& status) const {
  const auto found = notes.find(path);
  return found != notes.end() && matches_note(found->second, folder, name_of(path), status);
}

}  // namespace sandboxd
