#include "sandbox/source_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/file_time.h"
#include "base/tree/inotify.h"

namespace sandboxd {
namespace {

constexpr std::size_t kEntriesPerTurn = 2000;
// Watches come out of a budget that the user's editor needs too.
constexpr std::size_t kMostWatches = 4096;
constexpr std::chrono::minutes kUnwatchedLifetime{1};
// Only these events can bring in a file of another owner.
constexpr std::uint32_t kArrivals = IN_ATTRIB | IN_CREATE | IN_MOVED_TO;
constexpr std::uint32_t kAllChanges = kArrivals | IN_DELETE | IN_MOVED_FROM | IN_MODIFY;

std::uint64_t new_generation() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

SourceWatcher::Findings SourceWatcher::findings() {
  const std::scoped_lock lock(mutex_);
  const auto top = Folder::open(path_);
  if (!top) {
    has_blind_spot_ = true;
    return {};
  }
  // The time comes before the last reading of events, so that they cover every older change.
  if (started_) read_events(*top);
  if (const auto now = trusted_generation(); !now || now != timed_generation_) {
    timed_generation_ = now;
    time_ = next_file_time();
  }
  // A new folder can get the inode number of the one that it replaces, but not its watch.
  if (!started_ || watch(*top) != top_watch_ ||
      (stale_at_ && pending_.empty() && Clock::now() > *stale_at_))
    restart(*top);
  read_events(*top);
  if (!advancing_) work(*top, kEntriesPerTurn);
  if (!foreign_.empty()) work(*top, SIZE_MAX);
  for (const std::string& path : std::exchange(foreign_, {})) {
    const std::string parent = parent_of(path);
    const auto folder = top->open_folder(parent);
    const auto status = folder ? folder->status(name_of(path)) : std::nullopt;
    if (status && UserIds{status->st_uid, status->st_gid} != native_) foreign_.insert(path);
  }
  return {.foreign = foreign_,
          .may_have_folders = seen_folder_ || !pending_.empty() || stale_at_.has_value(),
          .unfinished = !pending_.empty() && !std::exchange(advancing_, true)};
}

bool SourceWatcher::advance() {
  const std::scoped_lock lock(mutex_);
  const auto top = Folder::open(path_);
  if (top) work(*top, kEntriesPerTurn / 4);
  advancing_ = top && !pending_.empty();
  return advancing_;
}

std::optional<std::uint64_t> SourceWatcher::generation() {
  const std::scoped_lock lock(mutex_);
  return trusted_generation();
}

std::optional<std::uint64_t> SourceWatcher::trusted_generation() const {
  if (!started_ || has_blind_spot_ || stale_at_ || !pending_.empty()) return std::nullopt;
  return generation_;
}

int SourceWatcher::watch(const Folder& folder) const {
  return inotify_add_watch(events_.get(), folder.descriptor().proc_path().c_str(), kAllChanges);
}

void SourceWatcher::restart(const Folder& top) {
  if (!events_) events_.reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  started_ = true;
  top_watch_ = watch(top);
  stale_at_.reset();
  generation_ = new_generation();
  has_blind_spot_ = !is_local_file_system(top);
  pending_ = {Listing{}};
}

void SourceWatcher::read_events(const Folder& top) {
  std::map<std::string, std::set<std::string>> touched;
  read_inotify_events(events_, [&](int number, std::uint32_t mask, const std::string& name) {
    generation_ = new_generation();
    if ((mask & IN_Q_OVERFLOW) != 0) restart(top);
    if ((mask & IN_IGNORED) != 0) watched_.erase(number);
    const auto folder = watched_.find(number);
    if (folder != watched_.end() && !name.empty() && (mask & kArrivals) != 0)
      touched[folder->second].insert(name);
  });
  for (const auto& [path, names] : touched) {
    if (top.open_folder(path)) pending_.push_front({path, std::vector(names.begin(), names.end())});
  }
}

void SourceWatcher::work(const Folder& top, std::size_t budget) {
  while (!pending_.empty() && budget > 0) {
    Listing listing = std::move(pending_.front());
    pending_.pop_front();
    --budget;
    const auto folder = top.open_folder(listing.folder);
    if (!folder) {
      has_blind_spot_ = has_blind_spot_ || folder.error().error_number != ENOENT;
      continue;
    }
    if (!listing.names) {
      const int number = watched_.size() >= kMostWatches ? -1 : watch(*folder);
      if (number >= 0) watched_[number] = listing.folder;
      if (number < 0) stale_at_ = Clock::now() + kUnwatchedLifetime;
      listing.names = folder->readable_names();
    }
    for (; !listing.names->empty() && budget > 0; --budget) {
      examine(*folder, listing.folder, listing.names->back());
      listing.names->pop_back();
    }
    if (!listing.names->empty()) pending_.push_front(std::move(listing));
  }
}

void SourceWatcher::examine(const Folder& folder, const std::string& folder_path,
                            const std::string& name) {
  const auto status = folder.status(name);
  if (!status) return;
  if (S_ISREG(status->st_mode) && status->st_nlink > 1) has_blind_spot_ = true;
  const bool is_foreign = UserIds{status->st_uid, status->st_gid} != native_;
  if (!is_foreign && !S_ISDIR(status->st_mode)) return;
  std::string path = join_path(folder_path, name);
  if (std::ranges::count(skipped_, path) > 0) return;
  if (is_foreign && (status->st_uid == geteuid() ||
                     (!S_ISLNK(status->st_mode) &&
                      faccessat(folder.get(), name.c_str(), W_OK, AT_EACCESS) == 0))) {
    foreign_.insert(path);
  }
  if (S_ISDIR(status->st_mode)) {
    seen_folder_ = true;
    pending_.push_back({.folder = std::move(path)});
  }
}

}  // namespace sandboxd
