#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/path.h"
#include "base/version.h"
#include "cli/program.h"
#include "client/client.h"
#include "client/status_json.h"
#include "ipc/daemon_lock.h"
#include "ipc/daemon_socket.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {
namespace {

constexpr std::chrono::seconds kDaemonStopTimeout{30};

struct DaemonOptions {
  bool json = false;
  std::optional<std::string> workspace;
};

std::string whole_seconds(double milliseconds) {
  return cat(static_cast<std::int64_t>(milliseconds / 1000), 's');
}

void print_status(const Status& status, const Locations& locations) {
  std::vector<std::vector<std::string>> rows{
      {"daemon",
       cat("version ", kVersion, ", pid ", status.pid, ", up ", whole_seconds(status.uptime_ms))},
      {"limits", status.has_cgroup ? "cgroup2" : "supervisor"},
      {"pool", cat(status.pooled, " built ahead")},
      {"log", locations.log_file()}};
  for (const RunInfo& run : status.runs) {
    rows.push_back(
        {"run", cat(run.command, " (in ", run.project, ", for ", whole_seconds(run.wall_ms), ')')});
  }
  for (const WorkspaceInfo& workspace : status.workspaces) {
    if (workspace.running)
      rows.push_back({"workspace", cat(workspace.id, ' ', workspace.sandbox_path, " (",
                                       count_of(workspace.jobs, "job"), ')')});
  }
  print_table(rows);
}

// Does not start a daemon if none is running.
Result<int> status(const Locations& locations, const DaemonOptions& options) {
  const auto daemon = daemon_lock_holder(locations)
                          ? connect_to_running_daemon(locations)
                          : fail(ErrorKind::not_found, "no daemon holds the locks");
  if (!daemon && daemon.error().kind != ErrorKind::not_found) return fail(daemon.error());
  if (!daemon) {
    print(options.json ? "{\"status\": \"stopped\"}\n"
                       : "The daemon is not running. Any client starts it.\n");
    return 0;
  }
  const Status current = TRY(call<Status>(*daemon, StatusRequest{}));
  if (options.json) {
    print(dump_json(public_json(current), 2) + "\n");
  } else {
    print_status(current, locations);
  }
  return 0;
}

// Uses signals, which work on a daemon of any version, even one that is still starting.
Result<int> stop_daemon(const Locations& locations) {
  const std::optional<pid_t> pid = daemon_lock_holder(locations);
  if (!pid) return 0;
  if (*pid <= 0)
    return fail(ErrorKind::conflict, "the daemon is in another PID namespace",
                "stop it from there");
  const auto process = own(syscall(SYS_pidfd_open, *pid, 0), "find the daemon's process");
  // The daemon may have exited meanwhile, and its pid may have been reused.
  if (daemon_lock_holder(locations) != pid) return 0;
  if (!process) return fail(process.error());
  for (const int signal : {SIGTERM, SIGKILL}) {
    // A suspended daemon needs SIGCONT before it can handle the signal.
    for (const int number : {signal, SIGCONT})
      syscall(SYS_pidfd_send_signal, process->get(), number, nullptr, 0);
    if (wait_readable(process->get(), Clock::now() + kDaemonStopTimeout)) return 0;
  }
  return fail(ErrorKind::timeout, cat("the daemon, process ", *pid, ", does not stop"));
}

Result<int> stop(const Locations& locations, const DaemonOptions& options) {
  if (!options.workspace) return stop_daemon(locations);
  TRY(ask<Done>(locations,
                StopWorkspaceRequest{
                    TRY(TRY(WorkspaceChoice::load(locations)).named_exactly(*options.workspace))}));
  return 0;
}

}  // namespace

void add_daemon_commands(Commands& commands) {
  auto& options = commands.options<DaemonOptions>();
  commands.add("status", "Show what runs", status, options)
      .flag("--json", options.json, "Print JSON");
  commands.add("stop", "Stop the daemon, or one workspace's processes", stop, options)
      .value("ID", "", options.workspace, "The workspace");
}

}  // namespace sandboxd
