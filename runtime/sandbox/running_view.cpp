#include "sandbox/running_view.h"

#include <sys/ioctl.h>

#include <ranges>

#include "base/files.h"
#include "sandbox/sandbox.h"
#include "telemetry/log.h"
#include "view/hide_patterns.h"

namespace sandboxd {

namespace {

// The first event decides what a watcher is told, but any later one may have replaced the inode.
void add_edit(std::map<std::string, SourceEdit>& edits, const SourceEdit& edit) {
  SourceEdit& known = edits.try_emplace(edit.path, edit).first->second;
  if (known.kind == SourceEdit::Kind::modified && edit.kind != SourceEdit::Kind::modified)
    known.kind = SourceEdit::Kind::replaced;
  known.is_folder = known.is_folder || edit.is_folder;
  known.is_watched = known.is_watched || edit.is_watched;
  known.needs_copy = known.needs_copy || edit.needs_copy;
  known.is_written = known.is_written || edit.kind == SourceEdit::Kind::modified;
}

// An overlay may use the high bits for its layer's number.
ino_t inode_of(const struct stat& file) { return file.st_ino & UINT32_MAX; }

bool shows_the_source(const Folder& project, const Folder& source, const std::string& path) {
  const auto shown = project.status_at(path);
  const auto real = source.status_at(path);
  if (!shown || !real) return !shown && !real;

  const auto version = [](const struct stat& file) {
    return std::tuple(inode_of(file), file.st_size, nanoseconds_of(file.st_ctim));
  };
  return shown->st_mode == real->st_mode &&
         (S_ISDIR(real->st_mode) || version(*shown) == version(*real));
}

// An overlay keeps its own note of a file's size, at which copy_file_range stops. A remount renews
// it unless the file is in use. FIONREAD is the one call that shows it.
bool has_outdated_size(const Folder& project, const std::string& path) {
  constexpr off_t kLargestCopied = 8 * kMiB;
  const auto status = project.status_at(path);
  if (!status || !S_ISREG(status->st_mode) || status->st_size > kLargestCopied) return false;
  const auto file = project.open_file(path, O_RDONLY | O_NONBLOCK);
  int size = 0;
  return file && ioctl(file->get(), FIONREAD, &size) == 0 && size != status->st_size;
}

// See SourceEdit::needs_copy. The overlay has just been remounted.
bool is_mistaken(const Folder& project, const Folder& source, const std::string& path,
                 int depth = 0) {
  const auto folder = project.open_folder(path);
  if (!folder && folder.error().error_number == ESTALE) return true;
  if (!folder) {
    const auto shown = project.status_at(path);
    const auto real = source.status_at(path);
    return shown && real && inode_of(*shown) == inode_of(*real) &&
           nanoseconds_of(shown->st_ctim) != nanoseconds_of(real->st_ctim);
  }
  return depth < kDeepestTree &&
         std::ranges::any_of(
             folder->readable_names(),
             [&](const std::string& name) {
               return is_mistaken(project, source, join_path(path, name), depth + 1);
             });
}

bool needs_copy(const Folder& project, const Folder& source, const SourceEdit& edit,
                bool was_remounted, bool has_watches) {
  // An entry may have been moved into a new folder before that had its watch.
  const bool may_be_moved = edit.kind == SourceEdit::Kind::replaced ||
                            (edit.kind == SourceEdit::Kind::created && has_watches);
  return (was_remounted && may_be_moved && is_mistaken(project, source, edit.path)) ||
         (edit.is_written && !edit.is_watched && has_outdated_size(project, edit.path));
}

// Pins the files beneath `path` that have one of these inodes, unless their folder has a watch too.
struct PinSearch {
  const Folder& project;
  const std::set<ino_t>& watched;
  std::map<ino_t, Fd>& pins;
  std::size_t entries_left = 50'000;

  void run(const Folder& source) {
    for (std::deque<std::string> folders{""}; !folders.empty() && entries_left > 0;
         folders.pop_front()) {
      const std::string path = folders.front();
      const auto entries = source.open_folder(path).value_or(Folder()).entries();
      for (const Folder::Entry& entry : entries.value_or(std::vector<Folder::Entry>{})) {
        entries_left -= entries_left > 0 ? 1U : 0U;
        if (S_ISDIR(entry.type) && entry.name != ".git" && entry.name != "node_modules")
          folders.push_back(join_path(path, entry.name));
        if (S_ISREG(entry.type) && watched.contains(entry.inode)) pin(path, entry);
      }
    }
  }

  void pin(const std::string& folder, const Folder::Entry& entry) const {
    if (const auto parent = project.status_at(folder); parent && !watched.contains(parent->st_ino))
      pins[entry.inode] = project.open_file(join_path(folder, entry.name), O_PATH).value_or(Fd());
  }
};

}  // namespace

bool RunningView::skip_edits(std::uint64_t count) {
  const std::scoped_lock lock(mutex_);
  for_worker_.clear();
  has_new_match_ = false;
  pins_.clear();

  return std::exchange(cursor_, count) != count;
}

void RunningView::close() {
  const std::scoped_lock lock(mutex_);
  pins_.clear();
}

bool RunningView::needs_worker() const {
  const std::scoped_lock lock(mutex_);
  return !for_worker_.empty();
}

std::vector<SourceEdit> RunningView::take_for_worker() {
  const std::scoped_lock lock(mutex_);
  std::vector<SourceEdit> edits;
  for (auto& [path, edit] : std::exchange(for_worker_, {})) edits.push_back(std::move(edit));
  return edits;
}

std::set<ino_t> RunningView::watched_inodes(const Folder& project) const {
  const auto top = project.status("");
  return top ? inodes_watched_on(sandbox_.watchdog().proc(), top->st_dev) : std::set<ino_t>{};
}

bool RunningView::would_uncover_a_path() const {
  const View& view = sandbox_.spec().view;
  return view.uncovered_path() ||
         std::ranges::any_of(view.hidden_but_absent, [&](const std::string& path) {
           return path.contains('/') && path_exists(join_path(view.project_path, path));
         });
}

void RunningView::warn_once(std::string text) {
  if (warned_.insert(text).second) sandbox_.add_warning(std::move(text));
}

bool RunningView::show_edits() {
  const auto& watcher = sandbox_.spec().watcher;
  if (!watcher) return false;
  const std::scoped_lock lock(mutex_);
  const SourceWatcher::Edits found = watcher->edits_since(cursor_);
  if (watcher->lacks_watches())
    warn_once(
        "running programs miss the host's edits in some folders, since inotify's watches have run "
        "out; raise fs.inotify.max_user_watches");
  if (found.list.empty() && !found.is_incomplete) return false;
  const View& view = sandbox_.spec().view;
  const HidePatterns patterns(view.hide_patterns, view.project_path);
  const std::vector<std::string> mounted = view.mounted_in_project();
  const auto is_mounted = [&](const SourceEdit& edit) {
    return std::ranges::any_of(mounted,
                               [&](const auto& point) { return is_within(edit.path, point); });
  };
  has_new_match_ =
      has_new_match_ || std::ranges::any_of(found.list, [&](const SourceEdit& edit) {
        const std::string path = join_path(view.project_path, edit.path);
        return patterns.matches(path, edit.is_folder) && !is_mounted(edit) && path_exists(path);
      });
  if (has_new_match_ || would_uncover_a_path()) {
    warn_once(
        "running programs no longer follow the host, since it has made a path that is to be "
        "hidden; start them again");
    return true;
  }
  std::map<std::string, SourceEdit> edits;
  for (const SourceEdit& edit : found.list) {
    if (!is_mounted(edit)) add_edit(edits, edit);
  }
  if (const auto project = sandbox_.open_project())
    show(*project, std::move(edits), found.is_incomplete);
  return true;
}

void RunningView::show(const Folder& project, std::map<std::string, SourceEdit> edits,
                       bool is_incomplete) {
  const auto source = Folder::open_without_links(sandbox_.spec().view.project().source);
  if (!source) return;
  std::set<ino_t> watched = watched_inodes(project);
  const auto has_watch = [&](const std::string& path) {
    const auto status = watched.empty() ? std::nullopt : project.status_at(path);
    return status && watched.contains(status->st_ino);
  };
  // A pin also keeps the folders above it as they were.
  const bool drops_pins =
      is_incomplete || std::ranges::any_of(std::views::values(edits), [](const SourceEdit& edit) {
        return edit.is_folder && edit.kind == SourceEdit::Kind::replaced;
      });
  bool is_stale = is_incomplete;
  for (auto& [path, edit] : edits) {
    edit.is_watched = !edit.is_folder && has_watch(path);
    // After an edit in place, stat asks the source, but the overlay goes by the old size and mode.
    is_stale =
        is_stale || edit.is_folder || edit.is_written || !shows_the_source(project, *source, path);
    if (const auto status = edit.is_watched ? project.status_at(path) : std::nullopt)
      pins_[status->st_ino] = project.open_file(path, O_PATH).value_or(Fd());
  }
  if (drops_pins) {
    pins_.clear();
  } else {
    pin_watched_files(project, *source, watched);
  }
  if (is_stale) {
    log_if_failed(sandbox_.remount());
    // A program that has begun to watch meanwhile may have read what was stale.
    watched = watched_inodes(project);
  }
  for (auto& [path, edit] : edits) {
    edit.needs_copy = needs_copy(project, *source, edit, is_stale, !watched.empty());
    const bool was_temporary = edit.kind == SourceEdit::Kind::created && !source->status_at(path);
    if (edit.needs_copy || (!was_temporary && (edit.is_watched || has_watch(parent_of(path)))) ||
        (is_stale && !shows_the_source(project, *source, path)))
      add_edit(for_worker_, edit);
  }
}

void RunningView::pin_watched_files(const Folder& project, const Folder& source,
                                    std::set<ino_t> watched) {
  // A program with more watches than this has them on the folders too.
  constexpr std::size_t kMostPins = 256;
  std::erase_if(pins_, [&](const auto& pin) { return !watched.contains(pin.first); });
  if (watched.size() > kMostPins || watched.size() == pins_.size()) return;
  for (const ino_t inode : watched) pins_.try_emplace(inode);
  PinSearch{project, watched, pins_}.run(source);
}

}  // namespace sandboxd
