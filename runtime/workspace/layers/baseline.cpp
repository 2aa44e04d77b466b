#include "workspace/layers/baseline.h"

#include "base/files.h"
#include "base/path.h"
#include "base/tree/file_time.h"
#include "base/tree/hash.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/tree_usage.h"
#include "model/source_edit.h"
#include "store/formats.h"
#include "workspace/layers/checkout.h"

namespace sandboxd {
namespace {

// What is known of the source folder that a walk is in.
struct Window {
  std::int64_t since = 0;
  // A file that is in the upper layer may have been copied up from it at any time since this.
  std::int64_t copied_since = since;
  // It, or one above it, was moved since then, which leaves no trace on the files in it.
  bool moved = false;
  bool entries_changed = false;
  // The upper layer's folder, or one above it, is opaque.
  bool is_hidden = false;
  // The nearest opaque folder in the upper layer is one that follows the source.
  bool is_following = false;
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
  if (status->st_size <= kLargestMerged) note.hash = hash_of(source, name, note.mode).value_or("");
  // After the reading, or an edit that is saved meanwhile would pass for the old content.
  const auto after = source.status(name);
  note.disputed = window.moved || !after || after->st_ino != note.inode ||
                  may_have_changed_since(*after, window.since);
  return note;
}

bool matches_note(const Baseline::Note& note, const Folder* folder, const std::string& name,
                  const std::optional<struct stat>& status) {
  if (note.disputed || note.mode != (status ? status->st_mode & kComparedBits : 0)) return false;
  if (!status || S_ISDIR(note.mode)) return true;
  return status->st_size <= std::max(kLargestMerged, note.size) &&
         hash_of(*folder, name, note.mode) == note.hash;
}

// For the source's entry, whose recorded identity can save reading it.
bool differs_from_note(const Baseline::Note& note, const Folder* folder, const std::string& name,
                       const std::optional<struct stat>& status) {
  const bool is_same_version = status && !S_ISDIR(status->st_mode) &&
                               status->st_ino == note.inode &&
                               nanoseconds_of(status->st_ctim) == note.changed;
  return note.disputed || (!is_same_version && !matches_note(note, folder, name, status));
}

bool hides_nothing(const Folder& upper, const Folder& source, int depth) {
  return depth < kDeepestTree &&
         std::ranges::all_of(
             source.readable_names(),
             [&](const std::string& name) {
               const auto inside = source.open_folder(name);
               return upper.status(name) &&
                      (!inside || hides_nothing(upper.open_folder(name).value_or(Folder()), *inside,
                                                depth + 1));
             });
}

// For an opaque folder. One whose deletions have all been applied or reverted is marked here.
bool starts_following(const Result<Folder>& ours, const Folder& source, const std::string& path,
                      int depth) {
  if (!ours) return false;
  const auto theirs = source.open_folder(name_of(path));
  return theirs && !is_in_git_folder(path) && hides_nothing(*ours, *theirs, depth) &&
         make_following(*ours, path);
}

std::string path_of(const std::string& path) { return path; }
template <class Value>
std::string path_of(const std::pair<const std::string, Value>& entry) {
  return entry.first;
}

struct Walk {
  const Baseline& before;
  const std::set<std::string>& outdated;
  std::map<std::string, Baseline::Note> notes;
  std::int64_t written_since = 0;
  Baseline::Scan found;
  std::set<std::string> beneath_opaque;
  // Folders that had to be listed, though only some of their entries were said to have changed.
  std::vector<std::string> widened;
  std::size_t hidden_entries_left = 5000;

  [[nodiscard]] bool was_beneath_opaque(std::string path) const {
    while (!(path = parent_of(path)).empty()) {
      if (const auto note = before.notes.find(path);
          note != before.notes.end() && note->second.hides)
        return true;
    }
    return false;
  }

  // A path's base still counts once a folder above it has been removed.
  void keep_note_if_deleted(const std::string& path, const Baseline::Note& note) {
    if (note.mode == 0 || notes.contains(path)) return;
    std::string above = parent_of(path);
    while (!notes.contains(above)) above = parent_of(above);
    const bool is_hidden = notes[above].hides || beneath_opaque.contains(above);
    if (!is_hidden && note.applied) found.deleted.insert(path);
    if (note.applied || (is_hidden && (note.hides || was_beneath_opaque(path))))
      (notes[path] = note).hides = true;
  }

  void enter(const Folder& upper, const Folder& source, const std::string& folder,
             const ChangedPaths& changed, Window window, int depth) {
    const auto status = source.status("");
    window.entries_changed = !status || may_have_changed_since(*status, window.copied_since);
    window.moved = window.moved || (status && depth > 0 && was_moved(*status, window.since));
    for (const std::string& name : changed.is_tree() ? upper.readable_names() : changed.names())
      visit(upper, source, join_path(folder, name), changed.in(name), window, depth);
    if (window.is_hidden && !window.is_following)
      find_hidden_edits(upper, source, folder, changed, window.since, depth);
    if (!window.is_following) return;
    for (const std::string& name : changed.is_tree() ? source.readable_names() : changed.names()) {
      const std::string path = join_path(folder, name);
      if (notes.contains(path) || before.notes.contains(path) || !source.status(name)) continue;
      found.unseen.insert(path);
      found.behind[path];
    }
  }

  // For a folder that the workspace has removed or replaced. These only feed a warning, so the
  // search may give up: a review finds them all.
  void find_hidden_edits(const Folder& upper, const Folder& source, const std::string& folder,
                         const ChangedPaths& changed, std::int64_t since, int depth) {
    for (const std::string& name : changed.is_tree() ? source.readable_names() : changed.names()) {
      if (hidden_entries_left == 0 || depth >= kDeepestTree) return;
      --hidden_entries_left;
      const auto status = name == ".git" || upper.status(name) ? std::nullopt : source.status(name);
      if (!status) continue;
      const std::string path = join_path(folder, name);
      const auto note = before.notes.find(path);
      if (S_ISDIR(status->st_mode)) {
        find_hidden_edits({}, source.open_folder(name).value_or(Folder()), path, changed.in(name),
                          since, depth + 1);
      } else if (note != before.notes.end() ? differs_from_note(note->second, &source, name, status)
                                            : may_have_changed_since(*status, since)) {
        found.shadowed.insert(path);
      }
    }
  }

  void note_write(const Folder& upper, const std::string& path, Baseline::Note& note) {
    if (!note.rebased_to.empty() && hash_of(upper, name_of(path), S_IFREG) != note.rebased_to) {
      note = {.since = note.since,
              .mode = note.earlier_mode,
              .hash = note.earlier_hash,
              .hides = true,
              .disputed = note.earlier_hash.empty()};
    }
    if (!note.disputed && !note.hash.empty() && !is_in_git_folder(path))
      found.written.push_back(path);
  }

  void note_hiding(const std::string& path, bool hides, Baseline::Note& note, Window& window) {
    // The workspace has not seen what the source has gained in a folder that it had replaced.
    if (note.hides) window.since = std::min(window.since, note.since);
    // An applied folder that is in use does not show what the source has gained in it.
    if (hides && !note.hides && !note.applied) note.since = window.since;
    note.hides = hides;
    if (window.is_hidden && !hides) {
      beneath_opaque.insert(path);
      if (!note.applied && !was_beneath_opaque(path)) note.since = window.since;
    }
    window.is_hidden = window.is_hidden || hides;
  }

  // For a path that is not a folder on both sides.
  void compare(const std::string& path, Baseline::Note& note, bool has_changed,
               const struct stat& ours, const std::optional<struct stat>& theirs) {
    if (has_changed) {
      found.shadowed.insert(path);
      if (!is_in_git_folder(path))
        found.behind[path] =
            cat(nanoseconds_of(ours.st_ctim), ' ', theirs ? nanoseconds_of(theirs->st_ctim) : 0);
    } else if (theirs && !S_ISDIR(theirs->st_mode) &&
               !may_have_changed_since(*theirs, before.command_started)) {
      // The next scan then need not read it.
      note.inode = theirs->st_ino;
      note.changed = nanoseconds_of(theirs->st_ctim);
    }
  }

  void note_if_replaced(const std::string& path, const Baseline::Note& note,
                        const struct stat& theirs, const Window& window) {
    if (theirs.st_ino != note.inode && (!window.is_hidden || window.is_following))
      found.replaced_folders[path] = theirs.st_ino;
  }

  static bool is_reshaped(const Baseline::Note& earlier, bool hides, bool follows_otherwise) {
    return !S_ISDIR(earlier.mode) || earlier.hides != hides || (hides && follows_otherwise);
  }

  [[nodiscard]] bool is_newly_written(const struct stat& status) const {
    return S_ISREG(status.st_mode) && may_have_changed_since(status, written_since);
  }

  ChangedPaths widen(const std::string& path, const ChangedPaths& changed) {
    if (changed.is_tree()) return changed;
    widened.push_back(path);
    return ChangedPaths::everything();
  }

  void visit(const Folder& upper, const Folder& source, const std::string& path,
             const ChangedPaths& changed, Window window, int depth) {
    const std::string name = name_of(path);
    const auto ours = upper.status(name);
    if (!ours) return;
    if (name == ".git") found.git_folders.insert(path);
    const auto theirs = source.status(name);
    const auto known = before.notes.find(path);
    const bool is_new = known == before.notes.end();
    const auto our_folder = upper.open_folder(name);
    const bool hides = !S_ISDIR(ours->st_mode) || (our_folder && is_opaque(*our_folder));
    Baseline::Note& note = notes[path] =
        is_new ? first_note(upper, source, name, theirs, window) : known->second;
    if (is_new && outdated.contains(path)) note.disputed = true;
    note_hiding(path, hides, note, window);
    const bool was_following = hides && our_folder && is_following(*our_folder, path);
    if (hides)
      window.is_following = was_following || starts_following(our_folder, source, path, depth);
    if (is_newly_written(*ours)) note_write(upper, path, note);
    const bool their_folder = theirs && S_ISDIR(theirs->st_mode);
    if (!S_ISDIR(ours->st_mode) || !their_folder) {
      compare(path, note, is_new ? note.disputed : differs_from_note(note, &source, name, theirs),
              *ours, theirs);
    } else if (!S_ISDIR(note.mode)) {
      // The source has only now got this folder, so what we have in it may be as old as ours.
      note.mode = theirs->st_mode & kComparedBits;
      window.since = window.copied_since = std::min(window.since, note.since);
    }
    if (their_folder && our_folder) note_if_replaced(path, note, *theirs, window);
    if (their_folder && !our_folder)
      find_hidden_edits({}, source.open_folder(name).value_or(Folder()), path, changed,
                        std::min(window.since, note.since), depth + 1);
    if (!our_folder || !S_ISDIR(note.mode) || depth >= kDeepestTree) return;
    // Such a change of a folder bears on all that is in it.
    const bool is_other =
        is_new || is_reshaped(known->second, hides, window.is_following != was_following);
    enter(*our_folder, source.open_folder(name).value_or(Folder()), path,
          is_other ? widen(path, changed) : changed, window, depth + 1);
  }
};

}  // namespace

Baseline Baseline::load(const WorkspaceFolder& folder, const WorkspaceRecord& record) {
  const std::string text = read_file(folder.baseline(), kGiB).value_or("");
  std::optional<Baseline> loaded;
  for (const std::string_view line : split(text, '\n')) {
    // A kill can cut the last line short. That is as if it had come before the line was written.
    auto part = from_stored<BaselineRecord>(line);
    if (!part || (!loaded && !part->notes.contains(""))) break;
    if (loaded) {
      for (const std::string& path : std::exchange(part->dropped, {})) loaded->notes.erase(path);
      for (auto& [path, note] : part->notes) loaded->notes[path] = std::move(note);
      part->notes = std::move(loaded->notes);
    }
    loaded = Baseline{std::move(*part)};
  }
  const std::int64_t created = record.source_time.value_or(record.created * 1'000'000);
  if (!loaded || !loaded->notes.contains(""))
    return {{.command_started = created, .notes = {{"", {.since = created}}}}};
  for (const auto& [path, note] : loaded->notes) {
    if (!note.rebased_to.empty()) loaded->rebased.push_back(path);
  }
  return std::move(*loaded);
}

Result<> Baseline::save(const std::string& path) const {
  return replace_file(path, to_stored<BaselineRecord>(*this), Durability::survives_crash);
}

Result<> Baseline::save_changes(const std::string& path) {
  constexpr std::size_t kFewNotes = 256;
  if (notes.size() < kFewNotes) {
    stored = {};
    return save(path);
  }
  const auto version = [&] {
    return version_of_file(Folder::open(parent_of(path)).value_or(Folder()), name_of(path));
  };
  const Stored last = std::exchange(stored, {});
  stored.appended_notes = last.appended_notes + last.unsaved.size() + 1;
  if (last.version.empty() || last.version != version() || stored.appended_notes > notes.size()) {
    stored.appended_notes = 0;
    TRY(save(path));
  } else {
    BaselineRecord line{.command_started = command_started, .prune_due = prune_due};
    for (const std::string& changed : last.unsaved) {
      if (const auto note = notes.find(changed); note != notes.end()) {
        line.notes.insert(*note);
      } else {
        line.dropped.push_back(changed);
      }
    }
    TRY(write_all(TRY(open_file(path, O_WRONLY | O_APPEND)).get(), to_stored(line)));
  }
  stored.version = version();
  return {};
}

Baseline::Scan Baseline::scan(const Folder& upper, const Folder& source, ScanParams params) {
  ChangedPaths& changed = params.changed;
  Walk walk{.before = *this,
            .outdated = params.outdated,
            .notes = {{"", notes[""]}},
            .written_since = params.written_since};
  walk.enter(upper, source, "", changed, {command_started}, 0);
  for (const std::string& path : walk.widened) changed.add(path);

  // Each folder comes before what it holds.
  std::vector<std::string> dropped;
  for_each_changed(notes, changed, "", [&](const auto& entry) {
    walk.keep_note_if_deleted(entry.first, entry.second);
    if (!walk.notes.contains(entry.first)) dropped.push_back(entry.first);
  });
  Scan& found = walk.found;
  const auto note_change = [&](const std::string& path) {
    found.altered = true;
    if (!stored.version.empty()) stored.unsaved.insert(path);
  };
  for (const std::string& path : dropped) {
    notes.erase(path);
    note_change(path);
  }
  for (auto& [path, note] : walk.notes) {
    const auto [known, is_new] = notes.try_emplace(path);
    if (is_new || known->second != note) note_change(path);
    known->second = std::move(note);
  }

  const auto keep_earlier = [&](auto Scan::* member) {
    std::erase_if(params.earlier.*member,
                  [&](const auto& entry) { return changed.contains(path_of(entry)); });
    (found.*member).merge(params.earlier.*member);
  };
  for (const auto member : {&Scan::shadowed, &Scan::deleted, &Scan::unseen, &Scan::git_folders})
    keep_earlier(member);
  keep_earlier(&Scan::replaced_folders);
  keep_earlier(&Scan::behind);
  return std::move(found);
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
  notes[path] = first_note({}, parent, name_of(path), parent.status(name_of(path)),
                           {since.value_or(INT64_MAX)});
  // The workspace has not seen what the source has gained in a folder that it has removed.
  const Note& above = notes.at(parent_of(path));
  notes[path].hides = above.hides;
  notes[path].since = above.hides ? above.since : since.value_or(command_started);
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
  return differs_from_note(found->second, folder, name_of(path), status);
}

bool Baseline::is_as_noted(const std::string& path, const Folder* folder,
                           const std::optional<struct stat>& status) const {
  const auto found = notes.find(path);
  return found != notes.end() && matches_note(found->second, folder, name_of(path), status);
}

}  // namespace sandboxd
