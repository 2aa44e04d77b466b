#pragma once

#include <cstdint>
#include <string>

namespace sandboxd {

enum class Breach : std::uint8_t { none, memory, disk, folder_depth };

// What a sandbox used while one command ran. Limits belong to the sandbox, so commands that run
// side by side see the same figures.
struct Usage {
  std::uint64_t peak_memory = 0;
  std::uint64_t peak_tasks = 0;
  std::uint64_t peak_disk = 0;
  // The part of the memory that is in /tmp, home, /dev/shm and SysV segments, after a failure.
  std::uint64_t memory_file_bytes = 0;
  // The first limit that was passed.
  Breach breach = Breach::none;
  bool forks_refused = false;
  bool file_size_reached = false;
  bool memory_files_full = false;
  // The command was killed, since the host replaced this hidden file.
  std::string uncovered_path;
};

}  // namespace sandboxd
