#include "sandbox/change_record.h"

#include <sys/inotify.h>

#include <atomic>
#include <set>

#include "base/path.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {

namespace {

constexpr std::uint32_t kEntryEvents = IN_CREATE | IN_DELETE | IN_MOVE;
constexpr std::uint32_t kRecordedEvents = kEntryEvents | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE;

// All records count together, so that a cursor of an earlier record is always behind a later one.
std::uint64_t next_position() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

void ChangeRecord::close() {
  const std::scoped_lock lock(mutex_);
  unwatch_tree("");
  top_ = {};
}

void ChangeRecord::unwatch_tree(const std::string& path) {
  const auto remove = [&](auto range) {
    for (const auto& [folder, watch] : range) {
      inotify_.unwatch(watch);
      paths_.erase(watch);
    }
    watches_.erase(range.begin(), range.end());
  };
  remove(beneath(watches_, path));
  remove(std::ranges::subrange(watches_.lower_bound(path), watches_.upper_bound(path)));
}

// The watch comes before the listing, so that a folder is either listed or reported.
bool ChangeRecord::watch_tree(const Folder& folder, const std::string& path, int depth) {
  if (options_.enters != nullptr && !options_.enters(path)) return true;
  const auto watch = depth < kDeepestTree && watches_.size() < options_.most_folders
                         ? inotify_.watch(inbox_, folder, kRecordedEvents)
                         : std::nullopt;
  if (!watch) return false;
  // A folder that has been moved meanwhile keeps its watch.
  if (const auto known = paths_.find(*watch); known != paths_.end()) watches_.erase(known->second);
  if (const auto other = watches_.find(path); other != watches_.end()) {
    inotify_.unwatch(other->second);
    paths_.erase(other->second);
  }
  paths_[*watch] = path;
  watches_[path] = *watch;
  const auto entries = folder.entries();
  return entries && std::ranges::all_of(*entries, [&](const Folder::Entry& entry) {
           if (entry.type != 0 && !S_ISDIR(entry.type)) return true;
           const auto inside = folder.open_folder(entry.name);
           return inside ? watch_tree(*inside, join_path(path, entry.name), depth + 1)
                         : inside.error().error_number == ENOENT ||
                               inside.error().error_number == ENOTDIR;
         });
}

void ChangeRecord::start_afresh() {
  constexpr int kRestFactor = 50;
  const Clock::time_point start = Clock::now();
  log_.clear();
  start_ = next_position();
  unwatch_tree("");
  if (start < next_start_) return;
  inotify_.take(inbox_);
  if (const auto top = top_.open_folder(""); top && watch_tree(*top, "", 0)) return;
  unwatch_tree("");
  next_start_ = start + ((Clock::now() - start) * kRestFactor);
}

void ChangeRecord::log(std::string path, bool is_tree) {
  constexpr std::size_t kMostChanges = 16'384;
  if (log_.size() == kMostChanges) {
    start_ = log_.front().position;
    log_.pop_front();
  }
  log_.push_back({next_position(), std::move(path), is_tree});
}

void ChangeRecord::note_writer(const std::string& path, std::uint32_t mask) {
  constexpr std::size_t kMostOpenFiles = 64;
  if ((mask & (IN_CLOSE_WRITE | IN_DELETE | IN_MOVED_FROM)) != 0) open_files_.erase(path);
  if ((mask & IN_MODIFY) == 0) return;
  // Setting a file's time raises this event too, and no closing follows.
  if (open_files_.size() == kMostOpenFiles && !open_files_.contains(path))
    open_files_.erase(
        std::ranges::min_element(open_files_, {}, [](const auto& file) { return file.second; }));
  open_files_[path] = INT64_MAX;
}

void ChangeRecord::check_open_files() {
  for (auto& [path, changed] : open_files_) {
    const auto status = top_.status_at(path);
    const std::int64_t now = status ? nanoseconds_of(status->st_ctim) : 0;
    if (std::exchange(changed, now) != now) log(path, false);
  }
}

void ChangeRecord::catch_up() {
  const auto events = watches_.empty() ? std::nullopt : inotify_.take(inbox_);
  if (!events) return start_afresh();
  std::map<std::string, bool> changed;
  std::set<std::string> folders;
  for (const SharedInotify::Event& event : *events) {
    const auto folder = paths_.find(event.watch);
    if (folder == paths_.end() || event.name.empty()) continue;
    const std::string path = join_path(folder->second, event.name);
    const bool is_entry = (event.mask & kEntryEvents) != 0;
    changed[path] |= is_entry;
    if ((event.mask & IN_ISDIR) == 0) note_writer(path, event.mask);
    if ((event.mask & IN_ISDIR) != 0 && is_entry) folders.insert(path);
  }
  for (const auto& [path, is_tree] : changed) log(path, is_tree);
  for (const std::string& path : folders) unwatch_tree(path);
  for (const std::string& path : folders) {
    const auto folder = watches_.contains(path) ? Folder() : top_.open_folder(path);
    const int problem = folder ? 0 : folder.error().error_number;
    if (folder
            ? *folder && !watch_tree(*folder, path, static_cast<int>(std::ranges::count(path, '/')))
            : problem != ENOENT && problem != ENOTDIR && problem != ELOOP)
      return start_afresh();
  }
  check_open_files();
}

ChangedPaths ChangeRecord::since(Cursor& cursor) {
  const std::scoped_lock lock(mutex_);
  if (!top_) return ChangedPaths::everything();
  catch_up();
  const std::uint64_t last = std::exchange(cursor.position, next_position());
  if (last < start_) return ChangedPaths::everything();
  ChangedPaths paths;
  for (auto change = log_.rbegin(); change != log_.rend() && change->position > last; ++change)
    paths.add(change->path, change->is_tree);
  return paths;
}

}  // namespace sandboxd
