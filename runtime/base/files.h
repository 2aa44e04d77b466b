// Whole-file reads and writes.
#pragma once

#include <sys/stat.h>

#include "base/fd.h"

namespace sandboxd {

inline constexpr std::size_t kDefaultReadLimit = 4 * kMiB;

Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);
Result<struct stat> stat_of(int descriptor);

// Reads to the end, and fails rather than hold more than `limit` bytes.
Result<std::string> read_all(int descriptor, std::size_t limit = kDefaultReadLimit);
// Like read_all, but from offset 0 and without using the file position, which other processes may
// share.
Result<std::string> read_from_start(int descriptor, std::size_t limit = kDefaultReadLimit);
Result<std::string> read_file(const std::string& path, std::size_t limit = kDefaultReadLimit);

Result<> write_all(int descriptor, std::string_view content);
// For the kernel's control files, which exist already and take one write.
Result<> write_control_file(const std::string& path, std::string_view content);

enum class Durability : std::uint8_t { survives_crash, survives_power_cut };
// Replaces the file atomically: readers see either the old content or the new.
Result<> replace_file(const std::string& path, std::string_view content, Durability durability);

}  // namespace sandboxd
