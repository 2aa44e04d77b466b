#include "workspace/layers/baseline.h"

#include "base/files.h"
#include "base/path.h"
#include "base/tree/file_time.h"
#include "base/tree/hash.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/tree_usage.h"
#include "store/formats.h"

namespace sandboxd {
namespace {

constexpr off_t kLargestHashed = 8 * kMiB;

// What is known of the source folder that a walk is in.
struct Window {
  std::int64_t since = 0;
  // It, or one above it, was moved since then, which leaves no trace on the files in it.
  bool moved = false;
  bool entries_changed = false;
};

// A change of a folder's entries sets both times. A move or a chmod sets only the one.
bool was_moved(const struct stat& folder, std::int64_t since) {
  return may_have_changed_since(folder, since) &&
         nanoseconds_of(folder.st_ctim) != nanoseconds_of(folder.st_mtim);
}

bool was_copied_up(const Folder& upper, const std::string& name) {
  return lgetxattr(join_path(upper.descriptor().proc_path(), name).c_str(), "user.overlay.origin",
                   nullptr, 0) >= 0;
}

Baseline::Note first_note(const Folder& upper, const Folder& source, const std::string& name,
                          const std::optional<struct stat>& status, const Window& window) {
  Baseline::Note note{.since = window.since};
  if (!status) {
    // It came from the source, which may have lost it since.
    note.disputed = window.entries_changed && was_copied_up(upper, name);
    return note;
  }
  note.mode = status->st_mode & kComparedBits;
  note.inode = status->st_ino;
  if (S_ISDIR(note.mode)) {
    note.disputed = was_moved(*status, window.since);
    return note;
  }
  note.changed = nanoseconds_of(status->st_ctim);
  if (status->st_size <= kLargestHashed) note.hash = hash_of(source, name, note.mode).value_or("");
  // After the reading, or an edit that is saved meanwhile would pass for the old content.
  const auto after = source.status(name);
  note.disputed = window.moved || !after || after->st_ino != note.inode ||
                  may_have_changed_since(*after, window.since);
  return note;
}

struct Walk {
  const Baseline& before;
  const std::set<std::string>& outdated;
  std::map<std::string, Baseline::Note> notes;
  std::vector<std::string> shadowed;

  // A path's base still counts once a folder above it has been removed. Gives the paths that were
  // deleted without a whiteout.
  std::vector<std::string> keep_notes_of_deleted_paths() {
    std::vector<std::string> deleted;
    // Each folder comes before what it holds.
    for (const auto& [path, note] : before.notes) {
      if (note.mode == 0 || notes.contains(path)) continue;
      std::string above = parent_of(path);
      while (!notes.contains(above)) above = parent_of(above);
      const bool is_hidden = notes[above].hides;
      if (!is_hidden && note.applied) deleted.push_back(path);
      if (note.applied || (is_hidden && note.hides)) (notes[path] = note).hides = true;
    }
    return deleted;
  }

  void enter(const Folder& upper, const Folder& source, const std::string& folder, Window window,
             int depth) {
    const auto status = source.status("");
    window.entries_changed = !status || may_have_changed_since(*status, window.since);
    window.moved = window.moved || (status && depth > 0 && was_moved(*status, window.since));
    for (const std::string& name : upper.readable_names())
      visit(upper, source, join_path(folder, name), window, depth);
  }

  void visit(const Folder& upper, const Folder& source, const std::string& path, Window window,
             int depth) {
    const std::string name = name_of(path);
    const auto ours = upper.status(name);
    if (!ours) return;
    const auto theirs = source.status(name);
    const auto known = before.notes.find(path);
    const bool is_new = known == before.notes.end();
    const auto our_folder = upper.open_folder(name);
    const bool hides = !S_ISDIR(ours->st_mode) || (our_folder && is_opaque(*our_folder));
    Baseline::Note& note = notes[path] =
        is_new ? first_note(upper, source, name, theirs, window) : known->second;
    if (is_new && outdated.contains(path)) note.disputed = true;
    // The workspace has not seen what the source has gained in a folder that it had replaced.
    if (note.hides) window.since = std::min(window.since, note.since);
    // An applied folder that is in use does not show what the source has gained in it.
    if (hides && !note.hides && !note.applied) note.since = window.since;
    note.hides = hides;
    if (!S_ISDIR(ours->st_mode) || !theirs || !S_ISDIR(theirs->st_mode)) {
      if (is_new ? note.disputed : before.source_has_changed(path, &source, theirs)) {
        shadowed.push_back(path);
      } else if (theirs && !S_ISDIR(theirs->st_mode) &&
                 !may_have_changed_since(*theirs, before.command_started)) {
        // The next scan then need not read it.
        note.inode = theirs->st_ino;
        note.changed = nanoseconds_of(theirs->st_ctim);
      }
    } else if (!S_ISDIR(note.mode)) {
      // The source has only now got this folder, so what we have in it may be as old as ours.
      note.mode = theirs->st_mode & kComparedBits;
      window.since = std::min(window.since, note.since);
    }
    if (our_folder && S_ISDIR(note.mode) && depth < kDeepestTree)
      enter(*our_folder, source.open_folder(name).value_or(Folder()), path, window, depth + 1);
  }
};

}  // namespace

Baseline Baseline::load(const WorkspaceFolder& folder, const WorkspaceRecord& record) {
  const auto stored = from_stored<BaselineRecord>(read_file(folder.baseline(), kGiB).value_or(""));
  if (stored && stored->notes.contains("")) return {*stored};
  const std::int64_t created = record.source_time.value_or(record.created * 1'000'000);
  return {{.command_started = created, .notes = {{"", {.since = created}}}}};
}

Result<> Baseline::save(const std::string& path) const {
  return replace_file(path, to_stored<BaselineRecord>(*this), Durability::survives_crash);
}

Baseline::Scan Baseline::scan(const Folder& upper, const Folder& source,
                              const std::set<std::string>& outdated) {
  Walk walk{.before = *this, .outdated = outdated, .notes = {{"", notes[""]}}};
  walk.enter(upper, source, "", {command_started}, 0);
  std::vector<std::string> deleted = walk.keep_notes_of_deleted_paths();
  const bool altered = walk.notes != notes;
  notes = std::move(walk.notes);
  std::ranges::sort(walk.shadowed);
  return {altered, std::move(walk.shadowed), std::move(deleted)};
}

Result<> Baseline::note_applied(const std::string& path, const Folder& upper,
                                const Folder& source) {
  const std::string name = name_of(path);
  const auto ours = upper.status(name);
  // Nothing is left beneath it. '0' is the character after '/'.
  if (!ours || !S_ISDIR(ours->st_mode))
    notes.erase(notes.lower_bound(path + '/'), notes.lower_bound(path + '0'));
  if (!ours) {
    notes.erase(path);
    return {};
  }
  const auto known = notes.find(path);
  Note note{.since = since_of(path),
            .hides = known != notes.end() && known->second.hides,
            .applied = !cat('/', path, '/').contains("/.git/")};
  if (!is_whiteout(*ours)) note.mode = ours->st_mode & kComparedBits;
  if (S_ISREG(note.mode) || S_ISLNK(note.mode)) {
    note.hash = TRY(hash_of(upper, name, note.mode));
    note.size = ours->st_size;
  }
  if (const auto theirs = source.status(name); theirs && S_ISDIR(note.mode))
    note.inode = theirs->st_ino;
  notes[path] = std::move(note);
  return {};
}

std::int64_t Baseline::since_of(std::string path) const {
  while (!notes.contains(path)) path = parent_of(path);
  return notes.at(path).since;
}

bool Baseline::may_have_moved_in(const std::string& path, const struct stat& folder) const {
  const auto found = notes.find(path);
  if (found == notes.end()) return may_have_changed_since(folder, since_of(path));
  return found->second.hides && (found->second.disputed || found->second.inode != folder.st_ino);
}

bool Baseline::source_has_changed(const std::string& path, const Folder* folder,
                                  const std::optional<struct stat>& status) const {
  const auto found = notes.find(path);
  if (found == notes.end())
    return status && !S_ISDIR(status->st_mode) && may_have_changed_since(*status, since_of(path));
  const Note& note = found->second;
  if (note.disputed) return true;
  if (status && S_ISDIR(status->st_mode)) return note.mode != (status->st_mode & kComparedBits);
  if (status && status->st_ino == note.inode && nanoseconds_of(status->st_ctim) == note.changed)
    return false;
  return !is_as_noted(path, folder, status);
}

bool Baseline::is_as_noted(const std::string& path, const Folder* folder,
                           const std::optional<struct stat>& status) const {
  const auto found = notes.find(path);
  if (found == notes.end() || found->second.disputed) return false;
  const Note& note = found->second;
  if (note.mode != (status ? status->st_mode & kComparedBits : 0)) return false;
  if (!status || S_ISDIR(note.mode)) return true;
  return status->st_size <= std::max(kLargestHashed, note.size) &&
         hash_of(*folder, name_of(path), note.mode) == note.hash;
}

}  // namespace sandboxd
