// How a Baseline is stored: one line with all notes, and then lines with what has changed.

#include "base/files.h"
#include "base/path.h"
#include "store/formats.h"
#include "workspace/layers/baseline.h"
#include "workspace/layers/checkout.h"

namespace sandboxd {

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

}  // namespace sandboxd
