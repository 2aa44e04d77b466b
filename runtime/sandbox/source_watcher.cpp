#include "sandbox/source_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/files.h"
#include "base/path.h"
#include "base/tree/copy_file.h"
#include "base/tree/file_time.h"
#include "base/tree/inotify.h"
#include "sandbox/watch_budget.h"

namespace sandboxd {
namespace {

constexpr std::size_t kEntriesPerTurn = 2000;
constexpr std::size_t kMostEditsKept = 16'384;
constexpr std::chrono::minutes kUnwatchedLifetime{1};
// Only these events can bring in a file of another owner.
constexpr std::uint32_t kArrivals = IN_ATTRIB | IN_CREATE | IN_MOVED_TO;
constexpr std::uint32_t kAllChanges = kArrivals | IN_DELETE | IN_MOVED_FROM | IN_MODIFY;

bool may_add_watch(std::size_t own) {
  constexpr std::size_t kAlwaysAllowed = 4096;
  return own < kAlwaysAllowed || WatchBudget::has_room();
}

SourceEdit::Kind kind_of_event(std::uint32_t mask) {
  if ((mask & IN_CREATE) != 0) return SourceEdit::Kind::created;
  return (mask & (IN_MODIFY | IN_ATTRIB)) != 0 ? SourceEdit::Kind::modified
                                               : SourceEdit::Kind::replaced;
}

std::uint64_t new_generation() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

SourceWatcher::~SourceWatcher() { WatchBudget::used -= watched_.size(); }

void SourceWatcher::log_edit(SourceEdit edit) {
  if (is_in_git_folder(edit.path)) return;
  edits_.push_back(std::move(edit));
  if (edits_.size() > kMostEditsKept) edits_.pop_front();
  ++edit_count_;
  if (is_polled_) raise_event(wake_poller_);
}

void SourceWatcher::catch_up() {
  if (pending_.empty() && !is_readable(events_.get())) return;
  const auto top = Folder::open(path_);
  if (!top) {
    // The events are of no use, and would keep waking the thread that polls.
    read_inotify_events(events_, [](auto&&...) {});
    started_ = false;
    return;
  }
  read_events(*top);
  work(*top, kEntriesPerTurn);
  // The thread that polls comes back for the rest.
  if (is_polled_ && !pending_.empty()) raise_event(wake_poller_);
}

SourceWatcher::Edits SourceWatcher::edits_since(std::uint64_t& cursor) {
  const std::scoped_lock lock(mutex_);
  catch_up();
  const std::uint64_t unseen = edit_count_ - std::exchange(cursor, edit_count_);
  const auto kept = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(unseen, edits_.size()));
  return {{edits_.end() - kept, edits_.end()}, unseen > edits_.size()};
}

void SourceWatcher::poll(std::unique_lock<std::mutex>& lock, const std::stop_token& stop,
                         Clock::time_point deadline) {
  if (!pending_.empty() && !advancing_) deadline = {};
  std::array events{readable(events_.get()), readable(wake_poller_.get())};
  is_polled_ = true;
  lock.unlock();
  {
    const std::stop_callback interruption(stop, [this] { raise_event(wake_poller_); });
    wait_for_any(events, deadline);
  }
  lock.lock();
  clear_event(wake_poller_);
  is_polled_ = false;
  catch_up();
}

bool SourceWatcher::wait_for_edits(std::uint64_t count, const std::stop_token& stop,
                                   Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  while (edit_count_ == count && !stop.stop_requested() && Clock::now() < deadline) {
    if (is_polled_) {
      poll_ended_.wait_until(lock, stop, deadline,
                             [&] { return !is_polled_ || edit_count_ != count; });
      continue;
    }
    poll(lock, stop, deadline);
    if (edit_count_ != count) poll_ended_.notify_all();
  }
  if (!is_polled_) poll_ended_.notify_one();
  return edit_count_ != count;
}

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

std::optional<std::uint64_t> SourceWatcher::current_generation() {
  const std::scoped_lock lock(mutex_);
  catch_up();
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
  lacks_watches_ = false;
  walk_time_ = coarse_file_time();
  generation_ = new_generation();
  has_blind_spot_ = !is_local_file_system(top);
  pending_ = {Listing{}};
}

void SourceWatcher::read_events(const Folder& top) {
  std::map<std::string, std::set<std::string>> touched;
  read_inotify_events(events_, [&](int number, std::uint32_t mask, const std::string& name) {
    // An editor runs `git status` all day, and no sandbox sees this lock: see layers/checkout.h.
    if (const auto git = name == "index.lock" ? watched_.find(number) : watched_.end();
        git != watched_.end() && git->second == ".git")
      return;
    generation_ = new_generation();
    if ((mask & IN_Q_OVERFLOW) != 0) {
      restart(top);
      // Every reader is now further behind than the log goes.
      edit_count_ += kMostEditsKept + 1;
    }
    if ((mask & IN_IGNORED) != 0) WatchBudget::used -= watched_.erase(number);
    const auto folder = watched_.find(number);
    if (folder == watched_.end() || name.empty()) return;
    if ((mask & kArrivals) != 0) touched[folder->second].insert(name);
    log_edit({join_path(folder->second, name), kind_of_event(mask), (mask & IN_ISDIR) != 0});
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
    if (!listing.names) start_listing(listing, *folder);
    for (; !listing.names->empty() && budget > 0; --budget) {
      examine(*folder, listing, listing.names->back());
      listing.names->pop_back();
    }
    if (!listing.names->empty()) pending_.push_front(std::move(listing));
  }
}

void SourceWatcher::start_listing(Listing& listing, const Folder& folder) {
  if (const int number = may_add_watch(watched_.size()) ? watch(folder) : -1; number >= 0) {
    listing.is_newly_watched = watched_.insert_or_assign(number, listing.folder).second;
    if (listing.is_newly_watched) ++WatchBudget::used;
  } else {
    stale_at_ = Clock::now() + kUnwatchedLifetime;
    lacks_watches_ = true;
  }
  listing.names = folder.readable_names();
}

void SourceWatcher::examine(const Folder& folder, const Listing& listing, const std::string& name) {
  const auto status = folder.status(name);
  if (!status) return;
  if (listing.is_newly_watched && !S_ISDIR(status->st_mode) &&
      nanoseconds_of(status->st_ctim) >= walk_time_)
    log_edit({join_path(listing.folder, name), SourceEdit::Kind::replaced});
  if (S_ISREG(status->st_mode) && status->st_nlink > 1) has_blind_spot_ = true;
  const bool is_foreign = UserIds{status->st_uid, status->st_gid} != native_;
  if (!is_foreign && !S_ISDIR(status->st_mode)) return;
  std::string path = join_path(listing.folder, name);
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
