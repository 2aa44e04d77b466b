#include "base/tree/overlay_marks.h"
#include "workspace/worker/fingerprint.h"
#include "workspace/worker/update/tasks.h"

namespace sandboxd {

namespace {

class Follower {
 public:
  Follower(const UpdateParams& params, LayerUpdate& update)
      : params_(params),
        update_(update),
        baseline_(*update.baseline),
        bases_(params.stack.folder) {}

  Result<Updated> run() {
    // Each folder comes before what it holds.
    std::map<std::string, const SourceEdit*> paths;
    for (const std::string& path : params_.behind) paths[path] = nullptr;
    for (const SourceEdit& edit : params_.edits) paths[edit.path] = &edit;
    for (const auto& [path, edit] : paths) {
      if (is_in_git_folder(path) || update_.is_off_limits(path) || update_.is_replaced(path))
        continue;
      const auto followed = follow(path, edit);
      // The host is changing it again, and that brings another turn.
      if (!followed && followed.error().error_number != ENOENT &&
          followed.error().error_number != EACCES)
        return fail(followed.error());
    }
    return std::move(result_);
  }

 private:
  Result<> follow(const std::string& path, const SourceEdit* edit) {
    const std::string parent = parent_of(path);
    if (!parent.empty() && !is_folder(TRY(update_.shown.find_path(parent)))) return {};
    const Found ours = TRY(update_.shown.find_path(path));
    const Found theirs = TRY(update_.source.find_path(path));
    const auto own = update_.own_entry(path);
    if (edit != nullptr && edit->needs_copy && ours && theirs &&
        (!own || (is_folder(ours) && TRY(has_no_real_change(path, ours))))) {
      // A name that is in use goes on showing its old inode, unless a file is renamed over it.
      const bool is_in_use = edit->is_written && !is_folder(ours) && !is_folder(theirs);
      TRY(update_.copy_from_source(
          path, is_in_use ? LayerStep::Showing::replaced : LayerStep::Showing::created));
      return keep_earlier_base(path, {});
    }
    if (!own) return follow_unchanged(path, edit, theirs);
    if (is_folder(ours) && is_folder(theirs)) return follow_folder_mode(path, *ours, *theirs);
    // A FIFO or a socket is no change, but a program may be using it.
    if (!ours && !is_whiteout(*own)) return {};
    if (!baseline_.source_has_changed(path, folder_of(theirs), status_of(theirs))) return {};
    if (are_same(ours, theirs).value_or(false)) {
      const Folder none;
      return baseline_.note_base(path, ours ? *ours->folder : none, name_of(path));
    }

    const bool is_unchanged = TRY(has_no_real_change(path, ours));
    if (!is_unchanged && (!S_ISREG(mode_of(ours)) || !S_ISREG(mode_of(theirs)))) return {};
    // Its later writes would be lost, or land in the wrong place.
    if (ours && params_.has_processes && is_open_for_writing(*ours->folder, ours->name)) {
      result_.is_unfinished = true;
      return {};
    }
    const auto showing = edit != nullptr && edit->is_watched ? LayerStep::Showing::rewritten
                                                             : LayerStep::Showing::replaced;
    return is_unchanged ? take_theirs(path, showing) : merge(path, ours, theirs, showing);
  }

  // The upper layer has nothing at this path.
  Result<> follow_unchanged(const std::string& path, const SourceEdit* edit, const Found& theirs) {
    if (!update_.reaches_lower(path)) {
      // Any other path here is one that the workspace has deleted.
      return behind_.contains(path) && theirs ? take_theirs(path, LayerStep::Showing::created)
                                              : Result<>();
    }
    if (edit == nullptr) return {};
    const bool is_in_place = edit->kind == SourceEdit::Kind::modified;
    if (is_in_place && edit->is_folder) return {};
    // A watch on the file itself would end if its inode were replaced.
    if (is_in_place && edit->is_watched && S_ISREG(mode_of(theirs)) &&
        theirs->status.st_size <= kLargestMerged)
      return take_theirs(path, LayerStep::Showing::rewritten);
    return update_.announce(*edit);
  }

  Result<> follow_folder_mode(const std::string& path, const Entry& ours, const Entry& theirs) {
    if (mode_of(ours) == mode_of(theirs) ||
        !baseline_.is_as_noted(path, ours.folder.get(), ours.status))
      return {};
    baseline_.notes[path].mode = mode_of(theirs);
    return update_.set_folder_mode(path, mode_of(theirs));
  }

  // It was only touched, or has been applied.
  Result<bool> has_no_real_change(const std::string& path, const Found& ours) const {
    if (!baseline_.is_as_noted(path, folder_of(ours), status_of(ours))) return false;
    if (!is_folder(ours)) return true;
    const Tree inside = TRY(update_.shown.enter(path));
    for (const std::string& name : TRY(TRY(ours->folder->open_folder(ours->name)).names())) {
      // With its folder gone from the source, a deletion is no change either.
      const Found child = inside.find(name);
      if (child && !TRY(has_no_real_change(join_path(path, name), child))) return false;
    }
    return true;
  }

  Result<> take_theirs(const std::string& path, LayerStep::Showing showing) {
    const Baseline::Note before = note_of(path);
    TRY(update_.assign(path, update_.source, {.is_base = true, .showing = showing}));
    return keep_earlier_base(path, before);
  }

  Result<> merge(const std::string& path, const Found& ours, const Found& theirs,
                 LayerStep::Showing showing) {
    const auto own_version = FileVersion::of(ours);
    const auto new_base = FileVersion::of(theirs);
    const auto merged =
        merge_files(base_of(baseline_, bases_, path, ours, theirs), own_version, new_base);
    if (!merged) return {};
    const Baseline::Note before = note_of(path);
    const std::string hash = TRY(bases_.add(new_base->content));
    if (merged != own_version) {
      TRY(update_.write(path, *merged, showing));
      result_.merged.push_back(path);
    }
    baseline_.notes[path] = {.since = before.since,
                             .mode = new_base->mode,
                             .hash = hash,
                             .hides = true,
                             .applied = before.applied};
    return keep_earlier_base(path, before);
  }

  [[nodiscard]] Baseline::Note note_of(const std::string& path) const {
    const auto found = baseline_.notes.find(path);
    return found == baseline_.notes.end() ? Baseline::Note{} : found->second;
  }

  // See Baseline::Note::rebased_to.
  Result<> keep_earlier_base(const std::string& path, const Baseline::Note& before) {
    const auto note = baseline_.notes.find(path);
    if (!params_.has_processes || note == baseline_.notes.end() || !S_ISREG(note->second.mode) ||
        !update_.is_replaced(path))
      return {};
    const bool was_rebased = !before.rebased_to.empty();
    note->second.rebased_to = TRY(update_.staged_hash(path));
    note->second.earlier_hash = was_rebased ? before.earlier_hash : before.hash;
    note->second.earlier_mode = was_rebased ? before.earlier_mode : before.mode;
    return {};
  }

  const UpdateParams& params_;
  LayerUpdate& update_;
  Baseline& baseline_;
  std::set<std::string> behind_{params_.behind.begin(), params_.behind.end()};
  MergeBases bases_;
  Updated result_;
};

}  // namespace

Result<Updated> follow_source(const UpdateParams& params, LayerUpdate& update) {
  return update.baseline ? Follower(params, update).run() : Updated{};
}

}  // namespace sandboxd
