#pragma once

#include "base/folder.h"

namespace sandboxd {

// Shares the blocks where the file system can, and otherwise keeps holes as holes.
Result<> copy_content(const Fd& from, const Fd& to, off_t size);

// Copies a file, link or FIFO, with its mode and times, to a name that does not exist yet. Sockets
// and devices are passed over. Setuid and setgid bits are not copied.
Result<> copy_entry(const Folder& from, const std::string& name, const struct stat& status,
                    const Folder& to, const std::string& new_name);

Result<> copy_mode_and_times(const struct stat& status, int to);

// Such as /proc, mounted in a chroot inside the project. No copy enters one.
[[nodiscard]] bool is_kernel_file_system(const Folder& folder);

// One that only this kernel writes to, so that inotify and leases tell the whole truth.
[[nodiscard]] bool is_local_file_system(const Folder& folder);

}  // namespace sandboxd
