// The kernel's mount API. Everything goes by descriptor, so no path is resolved twice.
#pragma once

#include <sys/mount.h>

#include <initializer_list>

#include "base/fd.h"

namespace sandboxd {

using MountOptions = std::initializer_list<std::pair<const char*, std::string>>;

// Each of these two gives a detached mount.
Result<Fd> new_file_system(const char* type, MountOptions options, unsigned attributes);
Result<Fd> clone_mount(int source, const char* name = "");

// Adds MOUNT_ATTR_ flags.
Result<> restrict_mount(const Fd& mount, std::uint64_t attributes, bool recursive = true);
// Mounts on `target` itself, or on the entry `name` in it. A symlink there is not followed.
Result<> attach_mount(const Fd& mount, const Fd& target, const char* name = "");

}  // namespace sandboxd
