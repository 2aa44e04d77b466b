// What the supervisor reads from a sandbox's own /proc.
#pragma once

#include <map>
#include <set>

#include "base/folder.h"

namespace sandboxd {

// Files that have no name, and last only while a process holds them open.
struct UnnamedFiles {
  std::uint64_t memory_bytes = 0;
  std::uint64_t disk_bytes = 0;
  std::set<std::uint64_t> memfd_inodes;
};

struct ProcessUsage {
  std::uint64_t tasks = 0;
  // Counts a page once for each process that maps it, so it may be too high.
  std::uint64_t resident_bytes = 0;
};

[[nodiscard]] ProcessUsage read_process_usage(const Folder& proc);
// Of all processes, and of the children that they have waited for.
[[nodiscard]] Millis read_cpu_time(const Folder& proc);
// Skips files on `counted_device`.
[[nodiscard]] UnnamedFiles find_unnamed_files(const Folder& proc, pid_t init, dev_t counted_device);
// The files that are open or are a process's working directory, keyed by path relative to `folder`.
using HeldFiles = std::map<std::string, struct stat>;
[[nodiscard]] HeldFiles files_held_beneath(const Folder& proc, const std::string& folder);
// Whether any process has a file open for writing, has a shared mapping of a named file that it can
// write through, or hides its mappings.
[[nodiscard]] bool holds_files_for_writing(const Folder& proc);

// The inodes of one file system on which any process has an inotify watch.
[[nodiscard]] std::set<ino_t> inodes_watched_on(const Folder& proc, dev_t device);

// Slower than read_process_usage, but counts each page once (PSS). Excludes files whose full size
// is counted elsewhere.
[[nodiscard]] std::uint64_t proportional_resident_bytes(const Folder& proc,
                                                        const UnnamedFiles& open);
// From the text of /proc/sysvipc/shm.
[[nodiscard]] std::uint64_t sysv_segment_bytes(std::string_view table);

}  // namespace sandboxd
