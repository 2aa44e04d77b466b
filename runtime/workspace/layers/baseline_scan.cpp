// The walk that brings a Baseline up to date.

#include "base/path.h"
#include "base/tree/file_time.h"
#include "base/tree/hash.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/tree_usage.h"
#include "model/source_edit.h"
#include "workspace/layers/baseline_notes.h"
#include "workspace/layers/checkout.h"

namespace sandboxd {
namespace {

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

  // A path's base still counts once a folder above it has been removed.
  void keep_note_if_deleted(const Folder& source, const std::string& path,
                            const Baseline::Note& note) {
    if (notes.contains(path)) return;
    std::string above = parent_of(path);
    while (!notes.contains(above)) above = parent_of(above);
    const bool is_hidden = notes[above].hides || beneath_opaque.contains(above);
    const bool was_added = note.mode == 0;
    if (was_added && (!is_hidden || !note.hides || !source.status_at(path))) return;
    if (!is_hidden && note.applied) found.deleted.insert(path);
    if (note.applied || (is_hidden && (note.hides || before.is_beneath_opaque(path)))) {
      Baseline::Note& kept = notes[path] = note;
      kept.hides = true;
      // The user has added it too, and the workspace saw only its own.
      if (was_added) kept.disputed = true;
    }
  }

  void enter(const Folder& upper, const Folder& source, const std::string& folder,
             const ChangedPaths& changed, SourceWindow window, int depth) {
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

  void note_hiding(const std::string& path, bool hides, Baseline::Note& note,
                   SourceWindow& window) {
    // The workspace has not seen what the source has gained in a folder that it had replaced.
    if (note.hides) window.since = std::min(window.since, note.since);
    window.edits_were_hidden = window.edits_were_hidden || note.hides;
    // An applied folder that is in use does not show what the source has gained in it.
    if (hides && !note.hides && !note.applied) note.since = window.since;
    note.hides = hides;
    if (window.is_hidden && !hides) {
      beneath_opaque.insert(path);
      if (!note.applied && !before.is_beneath_opaque(path)) note.since = window.since;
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

  // For a path that is a folder on both sides.
  void compare_folders(const std::string& path, Baseline::Note& note, const struct stat& ours,
                       const struct stat& theirs, SourceWindow& window) {
    const bool is_replaced = theirs.st_ino != note.inode;
    if (window.edits_were_hidden && (is_replaced || note.disputed)) window.moved = true;
    // It hides nothing any more, and each of its entries has a note that carries any doubt.
    if (window.is_following && ours.st_mode == theirs.st_mode) note.disputed = false;
    if (is_replaced && (!window.is_hidden || window.is_following))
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
             const ChangedPaths& changed, SourceWindow window, int depth) {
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
    if (hides) {
      window.edits_were_hidden = !was_following;
      window.is_following = was_following || starts_following(our_folder, source, path, depth);
    }
    if (is_newly_written(*ours)) note_write(upper, path, note);
    const bool their_folder = theirs && S_ISDIR(theirs->st_mode);
    if (!S_ISDIR(ours->st_mode) || !their_folder) {
      compare(path, note, is_new ? note.disputed : differs_from_note(note, &source, name, theirs),
              *ours, theirs);
    } else if (!S_ISDIR(note.mode)) {
      // The source has only now got this folder, so what we have in it may be as old as ours.
      note.mode = theirs->st_mode & kComparedBits;
      window.since = window.copied_since = std::min(window.since, note.since);
      window.moved = true;
    }
    if (their_folder && our_folder) compare_folders(path, note, *ours, *theirs, window);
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
    walk.keep_note_if_deleted(source, entry.first, entry.second);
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

}  // namespace sandboxd
