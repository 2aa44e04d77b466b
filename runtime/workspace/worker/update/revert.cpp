// The two tasks that take changes back: out of the workspace, and out of the source.
#include "base/files.h"
#include "store/formats.h"
#include "workspace/worker/diff/comparison.h"
#include "workspace/worker/undo.h"
#include "workspace/worker/update/tasks.h"

namespace sandboxd {

namespace {

// A new folder stays if it holds a change that is to stay. What git ignores goes with its folder.
std::set<std::string> folders_that_stay(const Comparison& comparison,
                                        const std::vector<Difference*>& chosen) {
  const std::set<const Difference*> reverted(chosen.begin(), chosen.end());
  std::set<std::string> folders;
  for (const Difference& difference : comparison.differences) {
    if (reverted.contains(&difference) || difference.ignored_from != 0 || difference.is_git_state)
      continue;
    for (std::string above = parent_of(difference.path);
         !above.empty() && folders.insert(above).second;)
      above = parent_of(above);
  }
  return folders;
}

// What is put back gets new times, so each entry needs a note to tell it from a later edit.
Result<> note_kept(Baseline& baseline, const Tree& shown, const std::string& path,
                   const Folder& folder, const std::string& name) {
  TRY(baseline.note_base(path, folder, name));
  baseline.notes[path].hides = true;
  const auto inside = folder.open_folder(name);
  if (!inside) return {};
  std::set<std::string> names = TRY(TRY(shown.enter(path)).names());
  for (std::string& child : inside->readable_names()) names.insert(std::move(child));
  for (const std::string& child : names)
    TRY(note_kept(baseline, shown, join_path(path, child), *inside, child));
  return {};
}

}  // namespace

Result<Updated> revert_paths(const UpdateParams& params, LayerUpdate& update) {
  Comparison comparison = TRY(Comparison::of(params.stack));
  const std::vector<Difference*> chosen = TRY(comparison.choose(params.paths));
  const std::set<std::string> staying = folders_that_stay(comparison, chosen);
  Updated result;
  std::optional<std::string> assigned;

  for (const Difference* difference : chosen) {
    const std::string& path = difference->path;
    if (!difference->is_implied) result.add(path);
    if (assigned && is_within(path, *assigned)) continue;

    if (S_ISDIR(difference->old_mode) && S_ISDIR(difference->new_mode)) {
      TRY(update.set_folder_mode(path, difference->old_mode));
    } else if (!staying.contains(path)) {
      TRY(update.assign(path, comparison.before, {.is_base = true, .is_new = true}));
      assigned = path;
      // Such a folder holds only what git ignores, which goes with it.
      const auto next = std::ranges::upper_bound(chosen, difference);
      if (difference->is_implied && (next == chosen.end() || !is_within((*next)->path, path)))
        result.add(path);
    }
  }

  return result;
}

Result<Updated> prepare_undo(const UpdateParams& params, LayerUpdate& update) {
  if (!update.baseline) return Updated{};
  Baseline& baseline = *update.baseline;
  const UndoRecord record =
      TRY(from_stored<UndoRecord>(TRY(read_file(params.undo.record(), kGiB))));
  const std::vector<ApplyJournal::Step> steps = TRY(read_undo_steps(params.undo)).steps;
  const Folder files = TRY(Folder::open(params.undo.files()));
  const Folder source = TRY(Folder::open(params.stack.record.source));
  for (std::size_t number = 0; number < steps.size(); ++number) {
    const ApplyJournal::Step& step = steps[number];
    // git's own files are put back in the source, and follow it from there.
    if (is_in_git_folder(step.path) || update.is_off_limits(step.path)) continue;
    baseline.note_missing(parent_of(step.path), source);
    if (!step.removes && !step.adds) {
      if (const Found now = TRY(update.shown.find_path(step.path)); is_folder(now))
        TRY(update.set_folder_mode(step.path, now->status.st_mode));
      baseline.note_missing(step.path, source);
      baseline.notes[step.path].mode = S_IFDIR | (step.old_mode & 0777);
      continue;
    }
    TRY(update.hold(step.path, files.open_folder(cat(number)).has_value()));
    baseline.forget(step.path);
    TRY(note_kept(baseline, update.shown, step.path, files, cat(number)));
    // The user's edit is about to be back, and the next apply must not overwrite it unasked.
    baseline.notes[step.path].disputed = std::ranges::any_of(
        record.overwritten, [&](const std::string& path) { return is_within(path, step.path); });
  }
  return Updated{};
}

}  // namespace sandboxd
