// All that init needs to build a sandbox, as plain data that the daemon has checked.
#pragma once

#include "base/folder.h"

namespace sandboxd {

enum class MountKind : std::uint8_t {
  bind,            // `source`, from the host
  device,          // the same, for a device node
  overlay,         // `layers` over `source`, if there is one
  private_folder,  // empty, writable and in memory
  generated_file,  // read-only, holding `text`
  link,            // a symbolic link to `text`
  mask,            // an empty read-only file or folder over what is there, the host's `text`
  pin,             // what is there, mounted on itself, so that it cannot be renamed or removed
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
  // Of the source, or of what the mount makes.
  std::uint32_t mode = S_IFDIR | 0755;
  bool writable = false;
  // The source is the user's, so a workload under another host uid needs an id-mapped view of it.
  bool personal = false;
  bool is_project = false;
  // For an overlay whose changes a workspace keeps: the name of its upper layer there.
  std::string kept_as;
  std::string text;
  Layers layers;
  // A mount that the daemon made of the source, as an index into the message's descriptors.
  std::optional<std::uint32_t> descriptor;
  RECORD(Mount, kind, target, source, source_id, mode, writable, personal, is_project, kept_as,
         text, layers, descriptor)

  // Init gives the daemon a handle with which to remount it.
  [[nodiscard]] bool is_refreshable() const { return !kept_as.empty() && target != "/"; }
};

// What /tmp is called in the in-memory file system.
inline constexpr const char* kTemporaryFolder = "tmp";
inline constexpr std::string_view kHostname = "sandbox";

// Descriptor 0 holds the filter. If `has_cgroup`, descriptor 1 is the workload's cgroup.
struct LaunchPlan {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  // The daemon is root, whose ids and groups init still has.
  bool switch_user = false;
  std::vector<Mount> mounts;
  std::uint64_t memory_file_bytes = 0;
  std::uint64_t largest_file = 0;
  std::optional<std::uint64_t> most_tasks;
  std::vector<std::uint32_t> cpus;
  bool has_cgroup = false;
  std::vector<std::uint16_t> egress_ports;
  std::vector<std::uint16_t> host_ports;
  RECORD(LaunchPlan, uid, gid, switch_user, mounts, memory_file_bytes, largest_file, most_tasks,
         cpus, has_cgroup, egress_ports, host_ports)
};

}  // namespace sandboxd
