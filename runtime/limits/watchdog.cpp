#include "limits/watchdog.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "base/files.h"

namespace sandboxd {
namespace {

constexpr Millis kShortestInterval{10};
constexpr Millis kLongestMemoryInterval{50};
constexpr Millis kDiskInterval{25};
// About what one core can touch in a millisecond.
constexpr std::uint64_t kFastestGrowth = 4 * kMiB;
// Sampling waits this many times as long as it took.
constexpr int kRestFactor = 10;

void record_breach(Usage& usage, Breach breach) {
  if (usage.breach == Breach::none) usage.breach = breach;
}

}  // namespace

Watchdog::Watchdog(WatchedSandbox sandbox) : sandbox_(std::move(sandbox)) {
  if (const auto status = stat_of(sandbox_.memory_files.get()))
    memory_files_device_ = status->st_dev;
  if (!sandbox_.starts_empty) sample_disk();
}

std::uint64_t Watchdog::memory_file_bytes() const {
  struct statvfs space{};
  fstatvfs(sandbox_.memory_files.get(), &space);
  return ((space.f_blocks - space.f_bfree) * space.f_frsize) +
         ((space.f_files - space.f_ffree) * kKiB) +
         sysv_segment_bytes(read_from_start(sandbox_.sysv_segments.get()).value_or(""));
}

bool Watchdog::memory_files_full() const {
  struct statvfs space{};
  fstatvfs(sandbox_.memory_files.get(), &space);
  return space.f_bfree == 0 || space.f_ffree == 0;
}

std::uint64_t Watchdog::exact_memory() const {
  const UnnamedFiles files = find_unnamed_files(sandbox_.proc, sandbox_.init, memory_files_device_);
  return proportional_resident_bytes(sandbox_.proc, files) + files.memory_bytes +
         memory_file_bytes();
}

Clock::duration Watchdog::sample_memory() {
  const Clock::time_point start = Clock::now();
  const std::uint64_t limit = sandbox_.limits.memory;
  std::uint64_t memory = 0;
  std::uint64_t tasks = 0;
  if (sandbox_.cgroup != nullptr) {
    memory = sandbox_.cgroup->resident_bytes();
    tasks = sandbox_.cgroup->tasks();
  } else {
    const ProcessUsage processes = read_process_usage(sandbox_.proc);
    tasks = processes.tasks - std::min(processes.tasks, sandbox_.own_tasks);
    memory = processes.resident_bytes + memory_file_bytes();
    {
      const std::scoped_lock lock(mutex_);
      memory += memfd_bytes_;
    }
    if (memory > limit / 5 * 4) memory = exact_memory();
    // For the moment of a vfork, two processes each show the same pages as theirs alone.
    if (memory > limit && tasks > 1) memory = std::min(memory, exact_memory());
  }
  const bool breached = sandbox_.cgroup == nullptr && memory > limit;
  std::uint64_t disk = 0;
  {
    const std::scoped_lock lock(mutex_);
    disk = disk_.bytes;
    for (Watch* watch : watches_) {
      Usage& usage = watch->usage_;
      usage.peak_memory = std::max(usage.peak_memory, memory);
      usage.peak_tasks = std::max(usage.peak_tasks, tasks);
      if (breached) record_breach(usage, Breach::memory);
    }
  }
  if (breached) sandbox_.kill_workloads();
  sandbox_.on_sample(memory, disk, tasks);
  const Millis until_full((limit - std::min(limit, memory)) / kFastestGrowth);
  const Clock::duration rest = (Clock::now() - start) * kRestFactor;
  return std::clamp<Clock::duration>(std::max<Clock::duration>(until_full, rest), kShortestInterval,
                                     kLongestMemoryInterval);
}

Clock::duration Watchdog::sample_disk() {
  const Clock::time_point start = Clock::now();
  TreeUsage disk;
  for (const Folder& layer : sandbox_.upper_layers) disk.add(sandbox_.measure(layer));
  bool breached = false;
  std::unique_lock lock(mutex_);
  if (std::ranges::any_of(watches_, &Watch::sampling_)) {
    lock.unlock();
    const UnnamedFiles unnamed =
        find_unnamed_files(sandbox_.proc, sandbox_.init, memory_files_device_);
    disk.bytes += unnamed.disk_bytes;
    lock.lock();
    memfd_bytes_ = unnamed.memory_bytes;
  }
  for (Watch* watch : watches_) {
    Usage& usage = watch->usage_;
    usage.peak_disk = std::max(usage.peak_disk, disk.bytes);
    // The kernel cuts the last write short, so such a file has exactly the limit's size. It is
    // noted here, since a walk that began earlier may end later.
    const std::uint64_t most = sandbox_.limits.largest_file();
    if (disk.largest_file == most && watch->largest_file_at_start_ != most)
      usage.file_size_reached = true;
    const bool over = disk.bytes > watch->disk_allowance_;
    const bool newly_too_deep = disk.too_deep && !disk_.too_deep;
    if (over || newly_too_deep) record_breach(usage, over ? Breach::disk : Breach::folder_depth);
    breached = breached || over || newly_too_deep;
  }
  disk_ = disk;
  unwalked_time_ = {};
  const Clock::duration took = disk_walk_time_ = Clock::now() - start;
  lock.unlock();
  if (breached) sandbox_.kill_workloads();
  return std::clamp<Clock::duration>(took * kRestFactor, kDiskInterval, std::chrono::seconds(2));
}

void Watchdog::repeat(const std::stop_token& stop, Clock::duration (Watchdog::*sample)()) {
  std::unique_lock lock(mutex_);
  const auto wanted = [&] { return std::ranges::any_of(watches_, &Watch::sampling_); };
  while (wake_.wait(lock, stop, wanted) && !stop.stop_requested()) {
    lock.unlock();
    const Clock::duration rest = (this->*sample)();
    lock.lock();
    wake_.wait_for(lock, stop, rest, [] { return false; });
  }
}

Watchdog::Watch::Watch(Watchdog& watchdog)
    : watchdog_(watchdog), memory_files_were_full_(watchdog.memory_files_full()) {
  if (const Cgroup* cgroup = watchdog.sandbox_.cgroup) events_at_start_ = cgroup->events();
  const std::scoped_lock lock(watchdog.mutex_);
  disk_allowance_ = std::max(watchdog.sandbox_.limits.disk, watchdog.disk_.bytes);
  largest_file_at_start_ = watchdog.disk_.largest_file;
  watchdog.watches_.push_back(this);
}

Watchdog::Watch::~Watch() {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.watches_.remove(this);
}

void Watchdog::Watch::start_sampling() {
  const std::scoped_lock lock(watchdog_.mutex_);
  if (std::exchange(sampling_, true)) return;
  const auto start = [&](std::jthread& thread, Clock::duration (Watchdog::*sample)()) {
    if (thread.joinable()) return;
    thread = std::jthread(
        [&dog = watchdog_, sample](const std::stop_token& stop) { dog.repeat(stop, sample); });
  };
  start(watchdog_.memory_thread_, &Watchdog::sample_memory);
  start(watchdog_.disk_thread_, &Watchdog::sample_disk);
  watchdog_.wake_.notify_all();
}

Usage Watchdog::Watch::so_far() const {
  const std::scoped_lock lock(watchdog_.mutex_);
  return usage_;
}

Usage Watchdog::Watch::conclude(bool failed) {
  const WatchedSandbox& sandbox = watchdog_.sandbox_;
  std::unique_lock lock(watchdog_.mutex_);
  // A quick command should not pay for a walk of the disk, unless commands may have had the time to
  // fill it since the last walk. And walks must stay a small part of that time.
  const Clock::duration unwalked = watchdog_.unwalked_time_ += Clock::now() - start_;
  const std::uint64_t could_reach =
      watchdog_.disk_.bytes +
      (static_cast<std::uint64_t>((unwalked + kShortestInterval) / Millis(1)) * kFastestGrowth);
  const bool walk = (failed || sampling_ || could_reach > sandbox.limits.disk / 2) &&
                    watchdog_.disk_walk_time_ * kRestFactor < unwalked + Millis(5);
  // The cause of a failure is worth a walk, unless each command of a large workspace would pay.
  const bool explains_failure =
      failed && (sandbox.starts_empty || watchdog_.disk_walk_time_ < Millis(50));
  lock.unlock();
  if (walk || explains_failure) watchdog_.sample_disk();
  if (failed) watchdog_.sample_memory();

  lock.lock();
  Usage usage = usage_;
  usage.file_size_reached = usage.file_size_reached && failed;
  lock.unlock();
  if (sandbox.cgroup != nullptr) {
    const Cgroup::Events events = sandbox.cgroup->events();
    if (events.oom_kills > events_at_start_.oom_kills) record_breach(usage, Breach::memory);
    usage.forks_refused = events.refused_forks > events_at_start_.refused_forks;
  }
  if (failed) {
    struct statvfs space{};
    fstatvfs(sandbox.memory_files.get(), &space);
    usage.memory_file_bytes = watchdog_.memory_file_bytes();
    usage.memory_files_full = !memory_files_were_full_ && watchdog_.memory_files_full();
    const std::uint64_t most = sandbox.limits.largest_file();
    const bool could_be_in_memory = (space.f_blocks - space.f_bfree) * space.f_frsize >= most;
    usage.file_size_reached =
        usage.file_size_reached || (could_be_in_memory && !memory_files_were_full_ &&
                                    measure_tree(sandbox.memory_files).largest_file == most);
  }
  return usage;
}

}  // namespace sandboxd
