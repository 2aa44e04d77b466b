#include "workspace/baseline.h"

#include "base/files.h"
#include "base/path.h"
#include "base/tree_usage.h"
#include "wire/stored.h"
#include "workspace/hash.h"
#include "workspace/overlay_marks.h"

namespace sandboxd {
namespace {

constexpr off_t kLargestHashed = 8 * kMiB;

Baseline::Note first_note(const Folder& source, const std::string& name,
                          const std::optional<struct stat>& status, std::int64_t since) {
  if (!status) return {.since = since};
  Baseline::Note note{.since = since, .mode = status->st_mode & kComparedBits};
  if (S_ISDIR(note.mode)) return note;
  note.inode = status->st_ino;
  note.changed = nanoseconds_of(status->st_ctim);
  note.disputed = note.changed > since;
  if (status->st_size <= kLargestHashed) note.hash = hash_of(source, name, note.mode).value_or("");
  return note;
}

struct Walk {
  const Baseline& before;
  std::map<std::string, Baseline::Note> notes;
  std::vector<std::string> shadowed;

  void enter(const Folder& upper, const Folder& source, const std::string& folder,
             std::int64_t since, int depth) {
    for (const std::string& name : upper.names().value_or(std::vector<std::string>{})) {
      const auto ours = upper.status(name);
      if (!ours) continue;
      const std::string path = join_path(folder, name);
      const auto theirs = source.status(name);
      const auto known = before.notes.find(path);
      Baseline::Note& note = notes[path] =
          known != before.notes.end() ? known->second : first_note(source, name, theirs, since);

      const auto our_folder = upper.open_folder(name);
      const bool hides = !S_ISDIR(ours->st_mode) || (our_folder && is_opaque(*our_folder));
      if (hides && !std::exchange(note.hides, true)) note.since = since;
      if (!S_ISDIR(ours->st_mode) || !theirs || !S_ISDIR(theirs->st_mode)) {
        const bool changed = known == before.notes.end()
                                 ? note.disputed
                                 : before.source_has_changed(path, &source, theirs);
        if (changed) shadowed.push_back(path);
        continue;
      }
      const auto their_folder = source.open_folder(name);
      if (!our_folder || !their_folder || depth == kDeepestTree) continue;
      // If the source has only now got this folder, what we have in it may be as old as ours.
      const bool newly_shared = !S_ISDIR(note.mode);
      if (newly_shared) note.mode = theirs->st_mode & kComparedBits;
      enter(*our_folder, *their_folder, path, newly_shared ? note.since : since, depth + 1);
    }
  }
};

}  // namespace

Baseline Baseline::load(const std::string& path, std::int64_t created) {
  const auto stored = decode_record<Baseline>(read_file(path, kGiB).value_or(""));
  if (stored && stored->notes.contains("")) return *stored;
  return {.looked = created, .notes = {{"", {.since = created}}}};
}

Result<> Baseline::save(const std::string& path) const {
  return replace_file(path, encode_record(*this), Durability::survives_crash);
}

Baseline::Look Baseline::look(const Folder& upper, const Folder& source) {
  const std::int64_t now = unix_nanoseconds();
  Walk walk{.before = *this, .notes = {{"", notes[""]}}};
  walk.enter(upper, source, "", looked, 0);
  const bool altered = walk.notes != notes;
  notes = std::move(walk.notes);
  looked = now;
  std::ranges::sort(walk.shadowed);
  return {altered, std::move(walk.shadowed)};
}

bool Baseline::source_has_changed(const std::string& path, const Folder* folder,
                                  const std::optional<struct stat>& status) const {
  const auto found = notes.find(path);
  if (found == notes.end()) {
    std::string above = parent_of(path);
    while (!notes.contains(above)) above = parent_of(above);
    return status && !S_ISDIR(status->st_mode) &&
           nanoseconds_of(status->st_ctim) > notes.at(above).since;
  }
  const Note& note = found->second;
  if (note.disputed) return true;
  if (status && S_ISDIR(status->st_mode)) return !S_ISDIR(note.mode);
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
  return status->st_size <= kLargestHashed &&
         hash_of(*folder, name_of(path), note.mode) == note.hash;
}

}  // namespace sandboxd
