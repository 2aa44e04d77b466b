// How a command ended, and why.
#pragma once

#include "base/error.h"
#include "policy/policy.h"

namespace sandboxd {

enum class Verdict : std::uint8_t {
  exited,
  signaled,
  timeout,
  out_of_memory,
  disk_full,
  seccomp,
  cancelled,
  last = cancelled,
};

struct DeniedSyscall {
  std::string name;
  std::uint64_t count = 0;
  RECORD(DeniedSyscall, name, count)
};

struct DeniedHost {
  std::string host;
  // Unset if the host was denied at DNS lookup, before any port was known.
  std::optional<std::uint16_t> port;
  std::uint64_t count = 0;
  RECORD(DeniedHost, host, port, count)

  [[nodiscard]] std::string target() const { return port ? cat(host, ':', *port) : host; }
};

struct DeniedRequest {
  std::string method;
  std::string host;
  // Without the query, which may hold a token.
  std::string path;
  std::uint64_t count = 0;
  RECORD(DeniedRequest, method, host, path, count)

  [[nodiscard]] std::string text() const { return cat(method, ' ', host, path); }
};

struct Report {
  Verdict verdict = Verdict::exited;
  std::optional<int> exit_code;
  std::optional<int> signal;
  double wall_ms = 0;
  double cpu_ms = 0;
  std::uint64_t peak_memory_bytes = 0;
  std::uint64_t peak_disk_bytes = 0;
  std::uint64_t peak_tasks = 0;
  // Complete only if the seccomp policy sets `records_calls`.
  std::vector<int> used_syscalls;
  std::vector<DeniedSyscall> denied_syscalls;
  std::vector<DeniedHost> denied_hosts;
  std::vector<DeniedRequest> denied_requests;
  // What stopped the command and the option that would change it. Empty if nothing did.
  std::string reason;
  std::vector<std::string> warnings;
  Limits limits;
  bool enforced_by_cgroup = false;
  std::vector<std::string> not_enforced;
  // New files on the host that programs there may run. A warning names them too.
  std::vector<std::string> protected_paths;
  std::string workspace_id;
  // A one-line summary of the kept changes, if this run created the workspace.
  std::string kept;
  // Why the run's changes could not be kept as a workspace.
  std::optional<Error> keep_failure;
  // What to try, if the command may have failed for want of another workspace or folder.
  std::string hint;
  RECORD(Report, verdict, exit_code, signal, wall_ms, cpu_ms, peak_memory_bytes, peak_disk_bytes,
         peak_tasks, used_syscalls, denied_syscalls, denied_hosts, denied_requests, reason,
         warnings, limits, enforced_by_cgroup, not_enforced, protected_paths, workspace_id, kept,
         keep_failure, hint)

  // The exit status as a shell reports it: the command's own, 128 + signal, or 124 for a timeout.
  [[nodiscard]] int exit_status() const;
};

[[nodiscard]] std::string_view name_of(Verdict verdict);

}  // namespace sandboxd
