// What a sandbox may do, after the built-in policy, the configuration, policy files and options
// have been merged.
#pragma once

#include <optional>

#include "base/environment.h"
#include "base/units.h"
#include "policy/network.h"
#include "seccomp/seccomp_policy.h"

namespace sandboxd {

struct Limits {
  std::uint64_t memory = 2 * kGiB;
  double cpus = 2;
  std::uint64_t pids = 1024;
  std::uint64_t disk = 5 * kGiB;
  std::optional<std::uint64_t> file_size;
  std::optional<std::uint64_t> io_bps;
  std::optional<Millis> timeout;
  // Between SIGTERM and SIGKILL.
  Millis grace{2000};
  // How long a workspace is kept after its last use.
  std::optional<Millis> lifetime;
  bool require_cgroup = false;
  RECORD(Limits, memory, cpus, pids, disk, file_size, io_bps, timeout, grace, lifetime,
         require_cgroup)

  [[nodiscard]] std::uint64_t largest_file() const { return file_size.value_or(disk); }
};

struct Grant {
  std::string source;
  std::string target;
  bool writable = false;
  RECORD(Grant, source, target, writable)
};

struct ImagePolicy {
  // An image's name, or a folder's absolute path. Empty for the host's system folders.
  std::string rootfs;
  // The workload is uid 0 inside, with no capabilities, and changes of owner only seem to work.
  bool as_root = false;
  RECORD(ImagePolicy, rootfs, as_root)
};

// What the user should know of how the options were resolved.
struct PolicyNote {
  std::string text;
  // If set, it is told only to commands that name this program.
  std::string program;
  RECORD(PolicyNote, text, program)
};

// What `sandbox-run --agent` starts.
struct Agent {
  // The user's arguments follow these.
  std::vector<std::string> command;
  // How to install the program, for the error that says that it is missing.
  std::string install;
  // Further variables that get a secret's placeholder, each with that secret's name.
  Environment aliases;
  RECORD(Agent, command, install, aliases)
};

struct Policy {
  Limits limits;
  std::vector<Grant> grants;
  // Paths and .gitignore patterns. A relative one is relative to the project.
  std::vector<std::string> hide;
  std::vector<std::string> protect_on_apply;
  std::vector<std::string> keep_variables;
  // The kept variables that --env has named. Only these go before an image's own.
  std::vector<std::string> passed_variables;
  Environment set_variables;
  SeccompPolicy seccomp;
  std::vector<std::string> denied_commands;
  NetworkPolicy network;
  std::vector<PublishedPort> publish;
  ImagePolicy image;
  // The content of files to create in the sandbox, keyed by their paths there.
  std::map<std::string, std::string> generated_files;
  // The programs on the PATH, and the toolchains that policies/toolchains.json marks as `own`.
  bool shows_own_tools = true;
  std::vector<PolicyNote> notes;
  // The name of a lasting home, or empty for one that ends with the sandbox.
  std::string home;
  // Files whose certificates the client adds to `network.authorities`.
  std::vector<std::string> ca_files;
  Agent agent;
  RECORD(Policy, limits, grants, hide, protect_on_apply, keep_variables, passed_variables,
         set_variables, seccomp, denied_commands, network, publish, image, generated_files,
         shows_own_tools, notes, home, ca_files, agent)
};

}  // namespace sandboxd
