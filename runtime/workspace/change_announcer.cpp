#include "workspace/change_announcer.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/tree/file_time.h"
#include "base/tree/tree_usage.h"

namespace sandboxd {
namespace {

// An event must stay far below the size of a socket's buffer, however long a workload's paths are.
void add_path(Event& event, const std::string& path) {
  constexpr std::size_t kMostPaths = 100;
  constexpr std::size_t kMostPathBytes = 16 * kKiB;
  ++event.count;
  if (event.paths.size() == kMostPaths) return;
  std::size_t bytes = path.size();
  for (const std::string& other : event.paths) bytes += other.size();
  if (bytes <= kMostPathBytes) event.paths.push_back(path);
}

// False for a folder that is new since then, or whose age the file system does not know.
bool is_older_and_changed(const Folder& folder, std::int64_t since) {
  struct statx status{};
  if (statx(folder.get(), "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status) < 0) return false;
  const auto time = [](const statx_timestamp& stamp) {
    return nanoseconds_of({stamp.tv_sec, stamp.tv_nsec});
  };
  return (status.stx_mask & STATX_BTIME) != 0 && time(status.stx_btime) < since &&
         time(status.stx_mtime) >= since;
}

// Adds the paths beneath `folder` whose ctime is not older than `since`. It opens no file.
void add_changed_paths(const Folder& folder, const std::string& folder_path, int depth,
                       const ChangedPaths& changed, std::int64_t since, Event& event) {
  for (const std::string& name : changed.is_tree() ? folder.readable_names() : changed.names()) {
    const auto status = name == ".git" ? std::nullopt : folder.status(name);
    if (!status) continue;
    const std::string path = join_path(folder_path, name);
    const std::uint64_t before = event.count;
    if (S_ISDIR(status->st_mode) && depth < kDeepestTree)
      add_changed_paths(folder.open_folder(name).value_or(Folder()), path, depth + 1,
                        changed.in(name), since, event);
    // A folder is listed only if nothing in it explains its change, as when a new file is deleted.
    if (event.count > before || !may_have_changed_since(*status, since)) continue;
    add_path(event, path);
  }
}

}  // namespace

void ChangeAnnouncer::after_command(const std::shared_ptr<Workspace>& workspace,
                                    std::int64_t since) {
  if (!events_.has_subscribers()) return;
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(waiting_, workspace, &Search::workspace);
  if (known == waiting_.end()) {
    waiting_.push_back({workspace, since});
  } else {
    known->since = std::min(known->since, since);
  }
  if (!std::exchange(is_searching_, true)) scheduler_.background.post([this] { run_next(); });
}

void ChangeAnnouncer::run_next() {
  std::unique_lock lock(mutex_);
  is_searching_ = !waiting_.empty() && !scheduler_.is_stopping();
  if (!is_searching_) return;
  const Search search = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();

  const Clock::time_point start = Clock::now();
  Workspace& workspace = *search.workspace;
  // The name of one that is removed may have gone to a new workspace, with another owner.
  const Folder upper = Folder::open(workspace.state().folder().upper()).value_or(Folder());
  const Folder none;
  const Folder& searched = workspace.phase() == Workspace::Phase::removed ? none : upper;
  const auto sandbox = workspace.sandbox().sandbox;
  const ChangedPaths changed =
      sandbox ? sandbox->changes().since(workspace.announced()) : ChangedPaths::everything();
  Event event{.type = EventType::files_changed, .origin = workspace.state().origin()};
  add_changed_paths(searched, "", 0, changed.in(kProjectLayer),
                    changed.is_tree() ? search.since : 0, event);
  if (event.count == 0 && is_older_and_changed(searched, search.since)) add_path(event, ".");
  std::ranges::sort(event.paths);
  if (event.count > 0) events_.publish(std::move(event));
  // Searching takes at most a fifth of one core.
  scheduler_.background.post([this] { run_next(); }, (Clock::now() - start) * 4);
}

}  // namespace sandboxd
