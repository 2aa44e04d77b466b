#include "limits/watchdog.h"

#include <sys/statvfs.h>

#include <algorithm>

namespace sandboxd {

namespace {

constexpr Millis kShortestInterval{2};
constexpr Millis kLongestInterval{50};
constexpr Millis kWalkInterval{25};
// About what one core can touch in a millisecond.
constexpr std::uint64_t kFastestGrowth = 4 * kMiB;
// Sampling waits this many times as long as it took.
constexpr int kRestFactor = 10;

// Returns whether it is the first. Init repeats a kill by itself, and a second one from here could
// come late, and hit the next command.
bool record_breach(Usage& usage, Breach breach) {
  if (usage.breach != Breach::none) return false;
  usage.breach = breach;
  return true;
}

Millis time_to_fill(std::uint64_t used, std::uint64_t limit) {
  return Millis((limit - std::min(limit, used)) / kFastestGrowth);
}

// The most that may be on the disk before the workloads have to wait for a walk. The margin keeps a
// workspace that is at its limit from being paused for each write of another program.
std::uint64_t with_margin(std::uint64_t allowance) { return allowance + (allowance / 16); }

}  // namespace

Watchdog::Watchdog(WatchedSandbox sandbox, MemoryMeter::Sources sources, DiskGrowth& growth,
                   IdleWatcher& idle)
    : sandbox_(std::move(sandbox)), memory_(std::move(sources)), growth_(growth), idle_(idle) {
  if (!sandbox_.starts_empty) walk_disk();
}

bool Watchdog::is_sampling() const { return std::ranges::any_of(watches_, &Watch::sampling_); }

std::uint64_t Watchdog::most_disk_now() const {
  return walk_.usage.bytes + unnamed_disk_bytes_ + (growth_.total() - walk_.growth);
}

std::uint64_t Watchdog::least_allowance() const {
  std::uint64_t least = UINT64_MAX / 2;
  for (const Watch* watch : watches_) least = std::min(least, watch->disk_allowance_);
  return least;
}

Clock::duration Watchdog::sample_memory() {
  const std::uint64_t limit = sandbox_.limits.memory;
  const Cgroup* cgroup = sandbox_.cgroup;
  const Clock::time_point start = Clock::now();
  const MemoryMeter::Sample sample =
      cgroup != nullptr ? MemoryMeter::Sample{cgroup->resident_bytes(), cgroup->tasks()}
                        : memory_.sample(limit);
  std::unique_lock lock(mutex_);
  // A slow sample can end after the commands that it measured, and later ones are not to blame.
  const auto was_measured = [&](const Watch* watch) { return watch->start_ <= start; };
  const bool breached = cgroup == nullptr && sample.bytes > limit &&
                        std::ranges::any_of(watches_, [&](const Watch* watch) {
                          return was_measured(watch) && watch->usage_.breach == Breach::none;
                        });
  const std::uint64_t disk = walk_.usage.bytes + unnamed_disk_bytes_;
  for (Watch* watch : watches_) {
    if (!breached && !was_measured(watch)) continue;
    Usage& usage = watch->usage_;
    usage.peak_memory = std::max(usage.peak_memory, sample.bytes);
    usage.peak_tasks = std::max(usage.peak_tasks, sample.tasks);
    if (breached) record_breach(usage, Breach::memory);
  }
  lock.unlock();
  if (breached) sandbox_.kill_workloads();
  sandbox_.on_sample(sample.bytes, disk, sample.tasks, proc());
  if (cgroup != nullptr) return kLongestInterval;
  return std::max<Clock::duration>(time_to_fill(sample.bytes, limit), sample.cost * kRestFactor);
}

Clock::duration Watchdog::check_disk_growth() {
  std::unique_lock lock(mutex_);
  const std::uint64_t most = most_disk_now();
  const std::uint64_t bearable = with_margin(least_allowance());
  lock.unlock();
  if (most <= bearable) return time_to_fill(most, bearable);
  // Only a walk can tell who has taken the space, and it must not be outrun.
  sandbox_.while_paused([this] {
    count_unnamed_files();
    walk_disk();
  });
  judge_disk();
  return {};
}

void Watchdog::check_covered_files() {
  const auto uncovered = std::ranges::find_if(sandbox_.covered, [](const CoveredFile& file) {
    struct stat status{};
    return lstat(file.path.c_str(), &status) == 0 && id_of(status) != file.id;
  });
  if (uncovered == sandbox_.covered.end()) return;
  std::unique_lock lock(mutex_);
  for (Watch* watch : watches_) watch->usage_.uncovered_path = uncovered->path;
  lock.unlock();
  sandbox_.kill_workloads();
}

Clock::duration Watchdog::count_unnamed_files() {
  const Clock::time_point start = Clock::now();
  const std::uint64_t bytes = memory_.count_unnamed_files();
  const std::scoped_lock lock(mutex_);
  unnamed_disk_bytes_ = bytes;
  return (Clock::now() - start) * kRestFactor;
}

void Watchdog::walk_disk() {
  Walk walk{.start = Clock::now(), .growth = growth_.total()};
  const auto usage = sandbox_.measure();
  if (!usage) return;
  walk.usage = *usage;
  walk.took = Clock::now() - walk.start;
  const std::scoped_lock lock(mutex_);
  // Walks may overlap, and end in any order.
  if (walk.start < walk_.start) return;
  walk_ = walk;
  unwalked_time_ = {};
}

void Watchdog::judge_disk() {
  std::unique_lock lock(mutex_);
  const TreeUsage& disk = walk_.usage;
  const std::uint64_t bytes = disk.bytes + (is_sampling() ? unnamed_disk_bytes_ : 0);
  bool breached = false;
  for (Watch* watch : watches_) {
    Usage& usage = watch->usage_;
    usage.peak_disk = std::max(usage.peak_disk, bytes);
    // The kernel cuts the last write short, so such a file has exactly the limit's size.
    const std::uint64_t most = sandbox_.limits.largest_file();
    if (disk.largest_file == most && watch->largest_file_at_start_ != most)
      usage.file_size_reached = true;
    const bool over = bytes > watch->disk_allowance_;
    const bool newly_too_deep = disk.too_deep && !watch->was_too_deep_;
    if ((over || newly_too_deep) &&
        record_breach(usage, over ? Breach::disk : Breach::folder_depth))
      breached = true;
  }
  lock.unlock();
  if (breached) sandbox_.kill_workloads();
}

Clock::time_point Watchdog::next_walk() const {
  // Walks then only keep the figures fresh, and catch what others' deletions have hidden.
  constexpr int kRestFactorIfSafe = 100;
  const std::uint64_t allowance = least_allowance();
  const Clock::duration rest =
      growth_.is_prompt() && most_disk_now() <= allowance / 5 * 4
          ? walk_.took * kRestFactorIfSafe
          : std::min<Clock::duration>(walk_.took * kRestFactor, std::chrono::seconds(2));
  return walk_.start + walk_.took + std::max<Clock::duration>(rest, kWalkInterval);
}

void Watchdog::sample_while_active(const std::stop_token& stop) {
  ProcessClocks clocks;
  Clock::time_point next_sample;
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return is_sampling(); }) && !stop.stop_requested()) {
    lock.unlock();
    if (Clock::now() >= next_sample) {
      if (clocks.have_stood_still(memory_.sources().init, proc())) {
        set_idle(true);
        idle_.wait(stop, clocks, sandbox_.covered);
        set_idle(false);
      }
      ++samples_taken_;
      check_covered_files();
      const Clock::duration rest = sample_memory();
      next_sample =
          Clock::now() + std::clamp<Clock::duration>(rest, kShortestInterval, kLongestInterval);
    }
    const Clock::duration rest = std::max<Clock::duration>(check_disk_growth(), kShortestInterval);
    lock.lock();
    wake_.wait_until(
        lock, stop,
        std::min(next_sample, Clock::now() + std::min<Clock::duration>(rest, kLongestInterval)),
        [] { return false; });
  }
}

void Watchdog::set_idle(bool is_idle) {
  const std::scoped_lock lock(mutex_);
  is_idle_ = is_idle;
  wake_.notify_all();
}

void Watchdog::walk_while_active(const std::stop_token& stop) {
  // What a sandbox did just before it fell idle must still be counted.
  std::uint64_t counted = UINT64_MAX;
  std::uint64_t walked = UINT64_MAX;
  const auto has_work = [&] {
    const bool owes_walk = walked != samples_taken_ &&
                           (!growth_.is_prompt() || most_disk_now() > least_allowance() / 5 * 4 ||
                            walk_.took < kShortestInterval);
    return is_sampling() && (!is_idle_ || counted != samples_taken_ || owes_walk);
  };
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, has_work) && !stop.stop_requested()) {
    counted = samples_taken_;
    const bool walks = Clock::now() >= next_walk();
    if (walks) walked = counted;
    lock.unlock();
    const Clock::duration rest = count_unnamed_files();
    if (walks) walk_disk();
    judge_disk();
    // No quick sample is coming that would count the files that were just found.
    if (is_idle_) sample_memory();
    lock.lock();
    wake_.wait_for(lock, stop,
                   std::clamp<Clock::duration>(rest, kWalkInterval, std::chrono::seconds(2)),
                   [] { return false; });
  }
}

Watchdog::Watch::Watch(Watchdog& watchdog)
    : watchdog_(watchdog), memory_files_were_full_(watchdog.memory_.files_are_full()) {
  if (const Cgroup* cgroup = watchdog.sandbox_.cgroup) events_at_start_ = cgroup->events();
  const std::uint64_t growth = watchdog.growth_.total();
  const std::scoped_lock lock(watchdog.mutex_);
  Walk& walk = watchdog.walk_;
  if (watchdog.sandbox_.starts_empty && walk.start == Clock::time_point()) walk.growth = growth;
  if (watchdog.watches_.empty()) watchdog.unnamed_disk_bytes_ = 0;
  disk_allowance_ =
      std::max(watchdog.sandbox_.limits.disk, walk.usage.bytes + watchdog.unnamed_disk_bytes_);
  largest_file_at_start_ = walk.usage.largest_file;
  was_too_deep_ = walk.usage.too_deep;
  watchdog.watches_.push_back(this);
}

Watchdog::Watch::~Watch() {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.watches_.remove(this);
}

void Watchdog::Watch::start_sampling() {
  const std::scoped_lock lock(watchdog_.mutex_);
  if (std::exchange(sampling_, true)) return;
  const auto start = [&](std::jthread& thread, void (Watchdog::*run)(const std::stop_token&)) {
    if (!thread.joinable())
      thread =
          std::jthread([&dog = watchdog_, run](const std::stop_token& stop) { (dog.*run)(stop); });
  };
  start(watchdog_.sampling_thread_, &Watchdog::sample_while_active);
  start(watchdog_.walking_thread_, &Watchdog::walk_while_active);
  watchdog_.wake_.notify_all();
}

Usage Watchdog::Watch::so_far() const {
  const std::scoped_lock lock(watchdog_.mutex_);
  return usage_;
}

bool Watchdog::Watch::needs_last_walk(bool failed) {
  // Time that no caller notices.
  constexpr Millis kShortWalk{5};
  const WatchedSandbox& sandbox = watchdog_.sandbox_;
  const std::scoped_lock lock(watchdog_.mutex_);
  const Walk& last = watchdog_.walk_;
  const Clock::duration unwalked = watchdog_.unwalked_time_ += Clock::now() - start_;
  const bool is_prompt = watchdog_.growth_.is_prompt();
  const std::uint64_t could_reach =
      is_prompt
          ? watchdog_.most_disk_now()
          : last.usage.bytes +
                (static_cast<std::uint64_t>((unwalked + Millis(10)) / Millis(1)) * kFastestGrowth);
  if (is_prompt && could_reach > with_margin(disk_allowance_)) return true;
  // The cause of a failure is worth a walk, unless it is long and cannot find a limit.
  if (failed && (sandbox.starts_empty || last.took < kShortWalk ||
                 (last.took < kLongestInterval &&
                  could_reach + last.usage.largest_file >= sandbox.limits.largest_file())))
    return true;
  // Other walks must stay a small part of the commands' time.
  const bool is_near = could_reach > sandbox.limits.disk / 2;
  return (is_near || (sampling_ && last.took < kShortWalk)) &&
         last.took * kRestFactor < unwalked + kShortWalk;
}

Usage Watchdog::Watch::conclude(bool failed) {
  const WatchedSandbox& sandbox = watchdog_.sandbox_;
  const MemoryMeter& memory = watchdog_.memory_;
  if (needs_last_walk(failed)) {
    if (sampling_) watchdog_.count_unnamed_files();
    watchdog_.walk_disk();
    watchdog_.judge_disk();
  }
  if (failed) watchdog_.sample_memory();
  Usage usage = so_far();
  usage.file_size_reached = usage.file_size_reached && failed;
  if (sandbox.cgroup != nullptr) {
    const Cgroup::Events events = sandbox.cgroup->events();
    if (events.oom_kills > events_at_start_.oom_kills) record_breach(usage, Breach::memory);
    usage.forks_refused = events.refused_forks > events_at_start_.refused_forks;
  }
  if (failed) {
    struct statvfs space{};
    fstatvfs(watchdog_.memory_files().get(), &space);
    usage.memory_file_bytes = memory.file_bytes();
    usage.memory_files_full = !memory_files_were_full_ && memory.files_are_full();
    const std::uint64_t most = sandbox.limits.largest_file();
    const bool could_be_in_memory = (space.f_blocks - space.f_bfree) * space.f_frsize >= most;
    usage.file_size_reached =
        usage.file_size_reached || (could_be_in_memory && !memory_files_were_full_ &&
                                    measure_tree(watchdog_.memory_files()).largest_file == most);
  }
  return usage;
}

}  // namespace sandboxd
