#include "sandbox/jobs/explain.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "seccomp/syscall_names.h"

namespace sandboxd {
namespace {

constexpr const char* kSyscallRemedy = "allow it with seccomp.allow in a --policy file";

struct Cause {
  Verdict verdict = Verdict::exited;
  std::string reason;
  // The limit, if one is the cause. Its warning is then needless.
  std::string_view limit;
};

bool near(std::uint64_t used, std::uint64_t limit) { return used * 5 >= limit * 4; }

std::string name_of(const Denial& denial) {
  return denial.foreign_architecture ? cat("foreign_abi_", denial.syscall)
                                     : syscall_name(denial.syscall);
}

bool ended_by(const Observations& seen, int signal) {
  return seen.exit && WIFSIGNALED(seen.exit->wait_status) &&
         WTERMSIG(seen.exit->wait_status) == signal;
}

std::optional<Cause> daemon_cause(const Observations& seen) {
  if (!seen.stop_reason.empty()) return Cause{Verdict::cancelled, "killed: " + seen.stop_reason};
  if (!seen.usage.uncovered_path.empty() && seen.failed()) {
    return Cause{Verdict::cancelled, cat("killed: the host replaced ", seen.usage.uncovered_path,
                                         ", which would no longer be hidden; run it again")};
  }
  switch (seen.stop_cause) {
    case StopCause::none: break;
    case StopCause::timeout:
      // More time would not help a program that keeps trying a host.
      if (!seen.network.reasons.empty())
        return Cause{Verdict::timeout,
                     cat("killed: timed out (limit ",
                         format_duration(seen.limits.timeout.value_or(Millis(0))), ") after ",
                         seen.network.reasons.front()),
                     "time"};
      return Cause{
          Verdict::timeout,
          cat("killed: timed out (limit ", format_duration(seen.limits.timeout.value_or(Millis(0))),
              "); raise ", seen.timeout_option),
          "time"};
    case StopCause::cancelled: return Cause{Verdict::cancelled, "killed: cancelled"};
    case StopCause::daemon_stopping:
      return Cause{Verdict::cancelled, "killed: the daemon was stopped"};
  }
  return std::nullopt;
}

std::optional<Cause> limit_cause(const Observations& seen) {
  const Limits& limits = seen.limits;
  const Usage& usage = seen.usage;
  if (usage.breach == Breach::memory) {
    const std::string files = usage.memory_file_bytes < limits.memory / 4
                                  ? ""
                                  : cat(", with ", format_size(usage.memory_file_bytes),
                                        " in /tmp, home or shared memory");
    return Cause{Verdict::out_of_memory,
                 cat("killed: out of memory (limit ", format_size(limits.memory), files,
                     "); raise --memory"),
                 "memory"};
  }
  if (usage.breach == Breach::folder_depth) {
    return Cause{Verdict::disk_full, cat("killed: folders nest more than ", kDeepestTree,
                                         " deep, too deep to measure for --disk")};
  }
  const bool file_too_large = usage.file_size_reached || ended_by(seen, SIGXFSZ);
  if (usage.breach == Breach::disk || usage.memory_files_full ||
      (file_too_large && !limits.file_size)) {
    return Cause{Verdict::disk_full,
                 cat(usage.breach == Breach::disk ? "killed" : "stopped",
                     ": out of disk space (limit ", format_size(limits.disk), "); raise --disk"),
                 "disk"};
  }
  if (!file_too_large) return std::nullopt;
  return Cause{Verdict::disk_full, cat("stopped: a file reached the size limit (",
                                       format_size(limits.largest_file()), "); raise --file-size")};
}

std::optional<Cause> filter_cause(const Observations& seen) {
  if (!seen.exit || !seen.failed()) return std::nullopt;
  const auto fatal = std::ranges::find(seen.exit->denials, 0, &Denial::answer);
  if (fatal == seen.exit->denials.end()) {
    if (!ended_by(seen, SIGSYS)) return std::nullopt;
    return Cause{Verdict::seccomp,
                 "killed: the seccomp filter forbids a call that it made; see --seccomp"};
  }
  if (fatal->foreign_architecture) {
    return Cause{Verdict::seccomp,
                 "killed: it made a 32-bit syscall, which no policy allows; use a 64-bit build"};
  }
  return Cause{Verdict::seccomp,
               cat("killed: the seccomp filter forbids ", name_of(*fatal), "; ", kSyscallRemedy)};
}

Cause own_cause(const Observations& seen) {
  if (!seen.exit)
    return {Verdict::signaled, "killed: its sandbox, or its parent there, was killed"};
  if (WIFSIGNALED(seen.exit->wait_status)) return {Verdict::signaled};
  if (seen.exit->exec_errno == ENOENT && !seen.clues.empty())
    return {Verdict::exited, seen.clues.front()};
  if (seen.exit->exec_errno == ENOENT) {
    return {Verdict::exited, seen.program +
                                 ": command not found; if it is outside the system "
                                 "folders and the project, grant it with --ro"};
  }
  // A shell passes a child's death on in this way, but any program may choose the same status.
  if (seen.limits.file_size && WEXITSTATUS(seen.exit->wait_status) == 128 + SIGXFSZ) {
    return {Verdict::exited,
            "this status suggests that a file reached the size limit; raise --file-size"};
  }
  if (seen.exit->exec_errno == 0) return {};
  return {Verdict::exited, cat(seen.program, ": cannot execute: ",
                               std::generic_category().message(seen.exit->exec_errno))};
}

std::string refused_forks(const Observations& seen) {
  // The last sample comes after the command's own process has ended.
  const bool reached =
      seen.has_cgroup
          ? seen.usage.forks_refused
          : seen.usage.peak_tasks + (seen.failed() && seen.usage.peak_tasks > 0 ? 1 : 0) >=
                seen.limits.pids;
  if (!reached) return "";
  return cat("reached the limit on processes and threads (", seen.limits.pids, "); raise --pids");
}

std::string remedy_for(const Denial& denial) {
  const std::string name = name_of(denial);
  const bool makes_namespace = name == "clone" || name == "unshare";
  if (makes_namespace && denial.by_fixed_rule)
    return "no policy allows user namespaces, so turn the program's own sandbox off (for Chromium, "
           "--no-sandbox)";
  if (denial.by_fixed_rule)
    return "no policy allows typing into a terminal, seccomp listeners, or root's setuid and "
           "setgid files";
  // seccomp.allow would allow every kind, some of which are in no namespace.
  if (name == "socket" || name == "socketpair")
    return cat("a --seccomp profile can allow that one family (", denial.first_argument, ')');
  return kSyscallRemedy;
}

// A program that went on to succeed has only probed for a feature, if it was told ENOSYS or wanted
// to hear of devices through netlink.
bool was_a_probe(const Denial& denial) {
  return denial.answer == ENOSYS ||
         (name_of(denial) == "socket" && denial.first_argument == AF_NETLINK);
}

// One line for each remedy.
std::vector<std::string> denied_calls(const Observations& seen) {
  if (!seen.exit) return {};
  std::map<std::string, std::vector<std::string>, std::greater<>> by_remedy;
  for (const Denial& denial : seen.exit->denials) {
    if (seen.failed() ? denial.answer == 0 : was_a_probe(denial)) continue;
    by_remedy[remedy_for(denial)].push_back(
        denial.count == 1 ? name_of(denial) : cat(name_of(denial), " (", denial.count, " times)"));
  }
  std::vector<std::string> lines;
  lines.reserve(by_remedy.size());
  for (const auto& [remedy, names] : by_remedy)
    lines.push_back(cat("the seccomp filter denied ", join(names, ", "), "; ", remedy));
  return lines;
}

}  // namespace

std::vector<LimitWarning> near_limits(const Observations& seen) {
  std::vector<LimitWarning> warnings;
  const Limits& limits = seen.limits;
  const auto warn = [&](std::string_view limit, const std::string& value, std::string_view option) {
    warnings.push_back(
        {limit, cat("used over 80% of the ", limit, " limit (", value, "); see ", option)});
  };
  if (near(seen.usage.peak_memory, limits.memory))
    warn("memory", format_size(limits.memory), "--memory");
  if (near(seen.usage.peak_disk, limits.disk)) warn("disk", format_size(limits.disk), "--disk");
  if (near(seen.usage.peak_tasks, limits.pids)) warn("process", cat(limits.pids), "--pids");
  if (limits.timeout && seen.wall >= *limits.timeout * 4 / 5) {
    warn("time", format_duration(*limits.timeout), seen.timeout_option);
  }
  return warnings;
}

Report explain(const Observations& seen) {
  Cause cause = own_cause(seen);
  for (const auto find_cause : {filter_cause, limit_cause, daemon_cause}) {
    if (auto stronger = find_cause(seen)) cause = std::move(*stronger);
  }
  if (const std::size_t remedy = cause.reason.rfind("; raise ");
      remedy != std::string::npos &&
      ((cause.verdict == Verdict::out_of_memory && seen.memory_held_back) ||
       (cause.verdict == Verdict::disk_full && seen.disk_held_back)))
    cause.reason =
        cat(cause.reason.substr(0, remedy), "; that is all that the workspace's key has room for");
  Report report{.verdict = cause.verdict,
                .signal = SIGKILL,
                .wall_ms = to_milliseconds(seen.wall),
                .peak_memory_bytes = seen.usage.peak_memory,
                .peak_disk_bytes = seen.usage.peak_disk,
                .peak_tasks = seen.usage.peak_tasks,
                .reason = std::move(cause.reason),
                .limits = seen.limits,
                .enforced_by_cgroup = seen.has_cgroup};
  const std::string forks = refused_forks(seen);
  for (LimitWarning& warning : near_limits(seen)) {
    if (warning.limit == cause.limit || (warning.limit == "process" && !forks.empty())) continue;
    report.warnings.push_back(std::move(warning.text));
  }
  report.denied_hosts = seen.network.denied;
  report.denied_requests = seen.network.denied_requests;
  std::vector<std::string> lines = seen.network.reasons;
  lines.insert(lines.begin(), forks);
  std::ranges::move(denied_calls(seen), std::back_inserter(lines));
  std::ranges::copy_if(seen.clues, std::back_inserter(report.warnings),
                       [&](const std::string& clue) { return clue != report.reason; });
  std::ranges::copy(seen.network.problems, std::back_inserter(report.warnings));
  for (const std::string& line : lines) {
    if (line.empty() || report.reason.ends_with(line)) continue;
    if (report.reason.empty() && seen.failed()) {
      report.reason = line;
    } else {
      report.warnings.push_back(line);
    }
  }
  if (!seen.exit) return report;

  const CommandExited& exit = *seen.exit;
  report.signal =
      WIFSIGNALED(exit.wait_status) ? std::optional(WTERMSIG(exit.wait_status)) : std::nullopt;
  if (!report.signal) report.exit_code = WEXITSTATUS(exit.wait_status);
  report.used_syscalls = exit.used_syscalls;
  report.cpu_ms = static_cast<double>(exit.cpu_microseconds) / 1e3;
  report.peak_memory_bytes = std::max(report.peak_memory_bytes, exit.peak_resident_bytes);
  for (const Denial& denial : exit.denials)
    report.denied_syscalls.push_back({name_of(denial), denial.count});
  if (!exit.had_listener) {
    report.warnings.emplace_back(
        "this host gives no seccomp listener: calls are still denied, but not named, and renaming "
        "one of the project's folders may fail");
  }
  return report;
}

}  // namespace sandboxd
