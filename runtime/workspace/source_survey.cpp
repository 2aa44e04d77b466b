#include "workspace/source_survey.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/inotify.h"
#include "base/path.h"

namespace sandboxd {
namespace {

constexpr std::size_t kEntriesPerTurn = 2000;
// Watches come out of a budget that the user's editor needs too.
constexpr std::size_t kMostWatches = 4096;
constexpr std::chrono::minutes kUnwatchedLifetime{1};

}  // namespace

SourceSurvey::Findings SourceSurvey::findings() {
  const std::scoped_lock lock(mutex_);
  const auto top = Folder::open(path_);
  if (!top) return {};
  if (!started_ || (stale_at_ && pending_.empty() && Clock::now() > *stale_at_)) restart();
  read_events(*top);
  if (!advancing_) work(*top, kEntriesPerTurn);
  if (!foreign_.empty()) work(*top, SIZE_MAX);
  for (const std::string& path : std::exchange(foreign_, {})) {
    const std::string parent = parent_of(path);
    const auto folder = top->open_folder(parent);
    const auto status = folder ? folder->status(name_of(path)) : std::nullopt;
    if (status && Owner{status->st_uid, status->st_gid} != native_) foreign_.insert(path);
  }
  return {.foreign = foreign_,
          .may_have_folders = seen_folder_ || !pending_.empty() || stale_at_.has_value(),
          .unfinished = !pending_.empty() && !std::exchange(advancing_, true)};
}

bool SourceSurvey::advance() {
  const std::scoped_lock lock(mutex_);
  const auto top = Folder::open(path_);
  if (top) work(*top, kEntriesPerTurn / 4);
  advancing_ = top && !pending_.empty();
  return advancing_;
}

void SourceSurvey::restart() {
  if (!events_) events_.reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  started_ = true;
  stale_at_.reset();
  pending_ = {Listing{}};
}

void SourceSurvey::read_events(const Folder& top) {
  std::map<std::string, std::set<std::string>> touched;
  read_inotify_events(events_, [&](int watch, std::uint32_t mask, const std::string& name) {
    if ((mask & IN_Q_OVERFLOW) != 0) restart();
    if ((mask & IN_IGNORED) != 0) watched_.erase(watch);
    const auto folder = watched_.find(watch);
    if (folder != watched_.end() && !name.empty()) touched[folder->second].insert(name);
  });
  for (const auto& [path, names] : touched) {
    if (top.open_folder(path)) pending_.push_front({path, std::vector(names.begin(), names.end())});
  }
}

void SourceSurvey::work(const Folder& top, std::size_t budget) {
  while (!pending_.empty() && budget > 0) {
    Listing listing = std::move(pending_.front());
    pending_.pop_front();
    --budget;
    const auto folder = top.open_folder(listing.folder);
    if (!folder) continue;
    if (!listing.names) {
      const int watch =
          watched_.size() >= kMostWatches
              ? -1
              : inotify_add_watch(events_.get(), folder->descriptor().proc_path().c_str(),
                                  IN_ATTRIB | IN_CREATE | IN_MOVED_TO);
      if (watch >= 0) watched_[watch] = listing.folder;
      if (watch < 0) stale_at_ = Clock::now() + kUnwatchedLifetime;
      listing.names = folder->names().value_or(std::vector<std::string>{});
    }
    for (; !listing.names->empty() && budget > 0; --budget) {
      examine(*folder, listing.folder, listing.names->back());
      listing.names->pop_back();
    }
    if (!listing.names->empty()) pending_.push_front(std::move(listing));
  }
}

void SourceSurvey::examine(const Folder& folder, const std::string& folder_path,
                           const std::string& name) {
  const auto status = folder.status(name);
  if (!status) return;
  const bool is_foreign = Owner{status->st_uid, status->st_gid} != native_;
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
