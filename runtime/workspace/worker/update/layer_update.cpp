#include "workspace/worker/update/layer_update.h"

#include "base/tree/copy_file.h"
#include "base/tree/hash.h"
#include "base/tree/overlay_marks.h"
#include "base/tree/tree_usage.h"
#include "workspace/worker/diff/comparison.h"

namespace sandboxd {

Result<LayerUpdate> LayerUpdate::begin(const UpdateParams& params, Folder project) {
  const LayerStack& stack = params.stack;
  LayerUpdate update(params, TRY(LayerWriter::open(stack.folder, std::move(project))));
  update.staging_ = TRY(update.writer_.start_staging());
  update.upper_ = TRY(Folder::open(stack.folder.upper()));
  update.shown = TRY(Tree::open(with_top_layer(stack.folder.upper(), stack.lower)));
  update.lower = TRY(Tree::open(stack.lower));
  if (!stack.record.source.empty()) update.source = TRY(Tree::open({stack.record.source}));
  if (stack.record.follows_source())
    update.baseline = update.baseline_before_ = Baseline::load(stack.folder, stack.record);
  return update;
}

bool LayerUpdate::is_replaced(const std::string& path) const {
  for (std::string above = path; !above.empty(); above = parent_of(above)) {
    if (replaced_.contains(above)) return true;
  }
  return false;
}

bool LayerUpdate::reaches_lower(const std::string& path) const {
  for (std::string above = parent_of(path); !above.empty(); above = parent_of(above)) {
    const auto folder = upper_.open_folder(above);
    if (replaced_.contains(above) || (folder ? is_opaque(*folder) : own_entry(above).has_value()))
      return false;
  }
  return true;
}

bool LayerUpdate::is_off_limits(const std::string& path) const {
  const auto touches = [&](const std::string& point) {
    return is_within(path, point) || is_within(point, path);
  };
  return std::ranges::any_of(params_->mounted, touches) ||
         std::ranges::any_of(params_->stack.hidden, touches);
}

Found LayerUpdate::current(const std::string& path) const {
  return is_replaced(parent_of(path)) ? Found() : shown.find_path(path).value_or(Found());
}

Result<> LayerUpdate::add_step(const std::string& path, LayerJournal::Action action,
                               mode_t new_mode, LayerStep::Showing showing) {
  using Action = LayerJournal::Action;
  const bool replaces = action == Action::put || action == Action::hide || action == Action::drop;
  if (replaces && is_off_limits(path))
    return fail(ErrorKind::conflict, path + " is, or holds, a path that is hidden or mounted",
                "leave it out, or stop the workspace first");
  // A watcher reads a new folder by itself.
  if (!writer_.is_mounted() || is_replaced(parent_of(path))) showing = LayerStep::Showing::none;
  steps_.push_back({{path, action, new_mode & 03777},
                    showing,
                    mode_of(current(path)) & S_IFMT,
                    new_mode & S_IFMT});
  if (replaces) replaced_[path] = steps_.size() - 1;
  if (S_ISDIR(new_mode)) folders_.insert(path);
  return {};
}

Result<> LayerUpdate::add_parents(const std::string& path, const Tree& wanted,
                                  const Options& options) {
  const std::string parent = parent_of(path);
  if (parent.empty() || folders_.contains(parent) ||
      (!is_replaced(parent) && upper_.open_folder(parent)))
    return {};
  TRY(add_parents(parent, wanted, options));
  if (const Found folder = current(parent); is_folder(folder)) {
    if (baseline) baseline->note_missing(parent, TRY(Folder::open(params_->stack.record.source)));
    return add_step(parent, LayerJournal::Action::make_folder, folder->status.st_mode,
                    LayerStep::Showing::replaced);
  }
  const Found folder = TRY(wanted.find_path(parent));
  if (!is_folder(folder))
    return fail(ErrorKind::conflict, parent + " is no folder any more", "try again");
  // It comes back without its other files, so it keeps its note.
  return put(parent, *folder, {.showing = options.showing});
}

// A folder is put there empty.
Result<> LayerUpdate::put(const std::string& path, const Entry& entry, const Options& options) {
  const std::string staged = next_name();
  if (entry.is_folder()) {
    TRY(staging_.make_folder(staged, S_IRWXU));
    const Folder made = TRY(staging_.open_folder(staged));
    if (is_folder(TRY(lower.find_path(path)))) TRY(make_opaque(made));
    if (options.is_base) TRY(make_following(made, path));
    TRY(check(fchmod(made.get(), mode_of(entry) & 0777), "set the mode"));
  } else {
    TRY(in_context(copy_entry(*entry.folder, entry.name, entry.status, staging_, staged), path));
    if (options.is_new)
      TRY(check(utimensat(staging_.get(), staged.c_str(), nullptr, AT_SYMLINK_NOFOLLOW), "date ",
                path));
  }
  if (options.is_base && baseline) {
    // From the copy, since the source may have changed again.
    baseline->forget(path);
    TRY(baseline->note_base(path, staging_, staged));
    baseline->notes[path].applied = true;
    if (entry.is_folder()) baseline->notes[path].inode = entry.status.st_ino;
  }
  const bool is_file_already = S_ISREG(entry.status.st_mode) && S_ISREG(mode_of(current(path)));
  const bool rewrites = options.showing == LayerStep::Showing::rewritten;
  return add_step(path, LayerJournal::Action::put, entry.status.st_mode,
                  rewrites && !is_file_already ? LayerStep::Showing::replaced : options.showing);
}

Result<> LayerUpdate::assign_beneath(const std::string& path, const Tree& wanted,
                                     const Options& options) {
  if (std::cmp_greater(std::ranges::count(path, '/'), kDeepestTree))
    return invalid(path.substr(0, 80) + "... nests too deeply");
  const Tree old = is_replaced(path) ? Tree() : TRY(shown.enter(path));
  for (const std::string& name : TRY(TRY(wanted.enter(path)).names_apart_from(old)))
    TRY(assign(join_path(path, name), wanted, options));
  return {};
}

Result<> LayerUpdate::assign(const std::string& path, const Tree& wanted, const Options& options) {
  const Found entry = TRY(wanted.find_path(path));
  const Found now = current(path);
  if (is_folder(now) && is_folder(entry)) {
    if (mode_of(now) != mode_of(entry)) TRY(set_folder_mode(path, mode_of(entry)));
    return assign_beneath(path, wanted, options);
  }
  if (options.showing != LayerStep::Showing::rewritten && are_same(now, entry).value_or(false))
    return {};

  TRY(add_parents(path, wanted, options));
  const Found beneath = reaches_lower(path) ? TRY(lower.find_path(path)) : Found();
  if (!entry && beneath) return add_step(path, LayerJournal::Action::hide, 0, options.showing);
  bool shows_through = !entry || (beneath && id_of(beneath->status) == id_of(entry->status));
  // A program may hold or watch an inode that the overlay has copied up. The overlay would find
  // that inode again by the lower one, with the upper part that was dropped.
  if (shows_through && is_folder(entry)) {
    shows_through = !params_->has_watches &&
                    TRY(TRY(wanted.enter(path)).names_apart_from(TRY(lower.enter(path)))).empty();
  } else if (shows_through && entry) {
    shows_through = !params_->has_processes && !options.is_new;
  }
  if (shows_through) {
    if (baseline) baseline->forget(path);
    return add_step(path, LayerJournal::Action::drop, mode_of(entry),
                    options.showing == LayerStep::Showing::rewritten ? LayerStep::Showing::replaced
                                                                     : options.showing);
  }
  TRY(put(path, *entry, options));
  return entry->is_folder() ? assign_beneath(path, wanted, options) : Result<>();
}

Result<> LayerUpdate::write(const std::string& path, const FileVersion& file,
                            LayerStep::Showing showing) {
  TRY(add_parents(path, shown, {}));
  TRY(in_context(file.write(staging_, next_name()), path));
  return add_step(path, LayerJournal::Action::put, file.mode, showing);
}

Result<> LayerUpdate::set_folder_mode(const std::string& path, mode_t mode) {
  TRY(add_parents(path, shown, {}));
  return add_step(path, LayerJournal::Action::set_mode, mode, LayerStep::Showing::replaced);
}

Result<> LayerUpdate::copy_from_source(const std::string& path, LayerStep::Showing showing) {
  const Options options{.is_base = true, .showing = showing};
  const Found entry = TRY(source.find_path(path));
  if (!entry) return {};
  TRY(add_parents(path, shown, options));
  TRY(put(path, *entry, options));
  return entry->is_folder() ? assign_beneath(path, source, options) : Result<>();
}

Result<> LayerUpdate::hold(const std::string& path, bool gets_folder) {
  if (!reaches_lower(path) || !(parent_of(path).empty() || is_folder(current(parent_of(path)))))
    return {};
  const Found now = current(path);
  if (is_folder(now)) {
    TRY(set_folder_mode(path, now->status.st_mode));
    for (const std::string& name : TRY(TRY(shown.enter(path)).names())) {
      if (current(join_path(path, name))) TRY(hold(join_path(path, name)));
    }
    return gets_folder ? add_step(path, LayerJournal::Action::make_opaque, now->status.st_mode,
                                  LayerStep::Showing::none)
                       : Result<>();
  }
  if (own_entry(path)) return {};
  TRY(add_parents(path, shown, {}));
  return now ? put(path, *now, {})
             : add_step(path, LayerJournal::Action::hide, 0, LayerStep::Showing::none);
}

Result<> LayerUpdate::announce(const SourceEdit& edit) {
  if (!writer_.is_mounted()) return {};
  TRY(add_parents(edit.path, shown, {}));
  const auto showing = edit.kind == SourceEdit::Kind::created ? LayerStep::Showing::created
                                                              : LayerStep::Showing::replaced;
  TRY(add_step(edit.path, LayerJournal::Action::drop, mode_of(current(edit.path)), showing));
  if (edit.is_folder) steps_.back().old_type = S_IFDIR;
  return {};
}

Result<std::string> LayerUpdate::staged_hash(const std::string& path) const {
  if (!replaced_.contains(path)) return invalid(path + " is not replaced");
  return hash_of(staging_, cat(replaced_.at(path)), S_IFREG);
}

Result<> LayerUpdate::commit() const {
  return writer_.commit(steps_, baseline && baseline != baseline_before_ ? &*baseline : nullptr);
}

}  // namespace sandboxd
