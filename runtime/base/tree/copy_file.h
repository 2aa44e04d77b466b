#pragma once

#include "base/folder.h"

namespace sandboxd {

// Makes a reflink if the file system supports it. Otherwise copies the data and preserves holes.
Result<> copy_content(const Fd& from, const Fd& to, off_t size);

// Copies a file, link or FIFO, with its mode and times, to a name that does not exist yet. Sockets
// and devices are skipped. Setuid and setgid bits are not copied.
Result<> copy_entry(const Folder& from, const std::string& name, const struct stat& status,
                    const Folder& to, const std::string& new_name);

Result<> copy_mode_and_times(const struct stat& status, int to);
// Opens the folder at `path` in `layer`. Missing parts are made with the mode that they have in
// `original`, since an overlay shows the mode of the topmost layer.
Result<Folder> mirror_folder(const Folder& original, const Folder& layer, const std::string& path);

// True for a virtual file system, such as /proc mounted in a chroot inside the project. Copies do
// not descend into these.
[[nodiscard]] bool is_kernel_file_system(const Folder& folder);

// True for a file system that only this kernel writes to, so inotify and leases see every write.
[[nodiscard]] bool is_local_file_system(const Folder& folder);

}  // namespace sandboxd
