#include "limits/memory_meter.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "base/files.h"

namespace sandboxd {

MemoryMeter::MemoryMeter(Sources sources) : sources_(std::move(sources)) {
  if (const auto status = stat_of(sources_.memory_files.get()))
    memory_files_device_ = status->st_dev;
}

std::uint64_t MemoryMeter::file_bytes() const {
  struct statvfs space{};
  fstatvfs(sources_.memory_files.get(), &space);
  return ((space.f_blocks - space.f_bfree) * space.f_frsize) +
         ((space.f_files - space.f_ffree) * kKiB) +
         sysv_segment_bytes(read_from_start(sources_.sysv_segments.get()).value_or(""));
}

bool MemoryMeter::files_are_full() const {
  struct statvfs space{};
  fstatvfs(sources_.memory_files.get(), &space);
  return space.f_bfree == 0 || space.f_ffree == 0;
}

std::uint64_t MemoryMeter::exact_bytes() const {
  const UnnamedFiles files = find_unnamed_files(sources_.proc, sources_.init, memory_files_device_);
  return proportional_resident_bytes(sources_.proc, files) + files.memory_bytes + file_bytes();
}

std::uint64_t MemoryMeter::count_unnamed_files() {
  const UnnamedFiles files = find_unnamed_files(sources_.proc, sources_.init, memory_files_device_);
  const std::scoped_lock lock(mutex_);
  memfd_bytes_ = files.memory_bytes;
  return files.disk_bytes;
}

MemoryMeter::Sample MemoryMeter::sample(std::uint64_t limit) {
  constexpr Millis kLongestWithoutExact{50};
  const Clock::time_point start = Clock::now();
  const ProcessUsage processes = read_process_usage(sources_.proc);
  Sample sample{processes.resident_bytes + file_bytes(),
                processes.tasks - std::min(processes.tasks, sources_.own_tasks),
                Clock::now() - start};
  std::unique_lock lock(mutex_);
  const std::uint64_t quick = sample.bytes += memfd_bytes_;
  if (quick <= limit / 5 * 4) return sample;
  sample.bytes = std::min(quick, exact_ + quick - std::min(quick, quick_));
  if (sample.bytes <= limit && start < next_exact_) return sample;
  lock.unlock();
  sample.bytes = exact_bytes();
  // For the moment of a vfork, two processes each show the same pages as theirs alone.
  if (sample.bytes > limit && sample.tasks > 1)
    sample.bytes = std::min(sample.bytes, exact_bytes());
  lock.lock();
  exact_ = sample.bytes;
  quick_ = quick;
  next_exact_ =
      Clock::now() + std::min<Clock::duration>((Clock::now() - start) * 10, kLongestWithoutExact);
  return sample;
}

}  // namespace sandboxd
