// All that init needs to build a sandbox, as plain data that the daemon has checked.
#pragma once

#include "base/folder.h"
#include "model/sandbox_names.h"

namespace sandboxd {

enum class MountKind : std::uint8_t {
  bind,            // `source`, from the host
  device,          // like `bind`, for a device node
  overlay,         // `layers` over `source`, if there is one
  private_folder,  // empty, writable and in memory
  lasting_home,    // like `bind`, for a folder of ours in which mount points can be made
  generated_file,  // holding `text`; if writable, an ordinary file in a private folder
  link,            // a symbolic link to `text`
  mask,            // an empty read-only file or folder that hides the target (host path: `text`)
  pin,             // the target, mounted on itself so that it cannot be renamed or removed
  proc,
  ptys,
  last = ptys,
};

// Host paths.
struct Layers {
  std::string upper;
  std::string work;
  // Topmost first.
  std::vector<std::string> lower;
  RECORD(Layers, upper, work, lower)
};

struct Mount {
  MountKind kind = MountKind::bind;
  std::string target;
  std::string source;
  // Init refuses a source that is no longer the file that was checked.
  FileId source_id;
  // The mode of the source, or of the file or folder that the mount creates.
  std::uint32_t mode = S_IFDIR | 0755;
  bool writable = false;
  // The user owns the source, so a workload under another host uid needs an id-mapped mount of it.
  bool user_owned = false;
  bool is_project = false;
  // For an overlay whose changes a workspace keeps: the name of its upper layer there.
  std::string upper_layer_name;
  std::string text;
  Layers layers;
  // A mount that the daemon made of the source, as an index into the message's descriptors.
  std::optional<std::uint32_t> descriptor;
  RECORD(Mount, kind, target, source, source_id, mode, writable, user_owned, is_project,
         upper_layer_name, text, layers, descriptor)

  // Whether init gives the daemon a handle with which to remount this overlay.
  [[nodiscard]] bool is_refreshable() const { return !upper_layer_name.empty() && target != "/"; }
};

// The name of the folder that backs /tmp in the sandbox's in-memory file system.
inline constexpr const char* kTemporaryFolder = "tmp";

// Descriptor 0 holds the filter. If `has_cgroup`, descriptor 1 is the workload's cgroup.
struct InitConfig {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  // Set if the daemon is root. Init then starts with root's ids and groups, and must drop them.
  bool switch_user = false;
  std::vector<Mount> mounts;
  // Only for telling programs. The daemon or the kernel enforces it.
  std::uint64_t memory = 0;
  std::uint64_t memory_file_bytes = 0;
  std::uint64_t largest_file = 0;
  std::optional<std::uint64_t> most_tasks;
  std::vector<std::uint32_t> cpus;
  bool has_cgroup = false;
  std::vector<std::uint16_t> egress_ports;
  std::vector<std::uint16_t> host_ports;
  // Unbound sockets in the gateway's namespace, for ports that later commands bring.
  std::uint32_t spare_sockets = 0;
  RECORD(InitConfig, uid, gid, switch_user, mounts, memory, memory_file_bytes, largest_file,
         most_tasks, cpus, has_cgroup, egress_ports, host_ports, spare_sockets)
};

}  // namespace sandboxd
