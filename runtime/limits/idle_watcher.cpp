#include "limits/idle_watcher.h"

#include <algorithm>
#include <ctime>
#include <map>

#include "base/process/process_tree.h"

namespace sandboxd {

namespace {

// Gives -1 for a process that is gone.
std::int64_t cpu_time_of(pid_t process) {
  // clock_getcpuclockid gives the same number, but makes a second system call to check it.
  constexpr unsigned kScheduledTime = 2;
  const auto clock =
      static_cast<clockid_t>((~static_cast<unsigned>(process) << 3U) | kScheduledTime);
  timespec time{};
  return clock_gettime(clock, &time) == 0 ? nanoseconds_of(time) : -1;
}

std::size_t count_processes(const Folder& proc) {
  return static_cast<std::size_t>(std::ranges::count_if(
      proc.open_folder("").value_or(Folder()).readable_names(),
      [](const std::string& name) { return parse_number<int>(name).has_value(); }));
}

}  // namespace

void ProcessClocks::read() {
  times_.resize(processes_.size());
  std::ranges::transform(processes_, times_.begin(), cpu_time_of);
}

bool ProcessClocks::any_has_advanced() const {
  return !std::ranges::equal(processes_, times_, {}, cpu_time_of);
}

bool ProcessClocks::have_stood_still(pid_t init, const Folder& proc) {
  if (!any_has_advanced()) {
    // A list of children is exact only while they stand still, so it is checked three ways.
    const std::vector<pid_t> before = std::exchange(processes_, descendants_of({init}));
    if (processes_ == before && count_processes(proc) == before.size() && !any_has_advanced())
      return true;
  }
  read();
  return false;
}

void IdleWatcher::wait(const std::stop_token& stop, const ProcessClocks& clocks,
                       const std::vector<CoveredFile>& covered) {
  Sleeper sleeper{clocks, covered};
  std::unique_lock lock(mutex_);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& own) { run(own); });
  const auto place = sleepers_.insert(sleepers_.end(), &sleeper);
  if (sleepers_.size() == 1) changed_.notify_one();
  sleeper.wake.wait(lock, stop, [&] { return sleeper.is_woken; });
  sleepers_.erase(place);
}

void IdleWatcher::check_sleepers(bool checks_files) {
  // Most sandboxes hide the same files.
  std::map<std::string_view, std::optional<FileId>> seen;
  const auto is_uncovered = [&](const CoveredFile& file) {
    const auto [entry, is_new] = seen.try_emplace(file.path);
    if (struct stat status{}; is_new && lstat(file.path.c_str(), &status) == 0)
      entry->second = id_of(status);
    return entry->second && entry->second != file.id;
  };
  for (Sleeper* sleeper : sleepers_) {
    if (!sleeper->clocks.any_has_advanced() &&
        !(checks_files && std::ranges::any_of(sleeper->covered, is_uncovered)))
      continue;
    sleeper->is_woken = true;
    sleeper->wake.notify_one();
  }
}

void IdleWatcher::run(const std::stop_token& stop) {
  constexpr Millis kShortestRest{20};
  constexpr Millis kLongestRest{50};
  std::unique_lock lock(mutex_);
  for (unsigned round = 0;
       changed_.wait(lock, stop, [&] { return !sleepers_.empty(); }) && !stop.stop_requested();
       ++round) {
    const Clock::time_point start = Clock::now();
    // Space that others free now must not hide what a sandbox writes when it wakes.
    disk_.total();
    check_sleepers(round % 2 == 0);
    const auto rest =
        std::clamp<Clock::duration>((Clock::now() - start) * 200, kShortestRest, kLongestRest);
    changed_.wait_for(lock, stop, rest, [] { return false; });
  }
}

}  // namespace sandboxd
