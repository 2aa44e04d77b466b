#include <unistd.h>

#include "base/files.h"
#include "base/version.h"
#include "daemon/server.h"
#include "daemon/startup.h"
#include "ipc/daemon_socket.h"
#include "telemetry/log.h"

namespace sandboxd {
namespace {

constexpr std::string_view kHelp = R"(Usage: sandboxd [--detach | --help | --version]

The daemon behind sandbox-run, sandbox-ctl and sandbox-mcp. They start it when they need it, and it
leaves when it is idle. Its settings are those of sandbox-ctl config.

  --detach   Go to the background, and log to the file alone

Examples:
  sandboxd                       Run in the foreground, and log to stderr too
  SANDBOX_MCP_DEBUG=1 sandboxd   The same, with the time of each set-up step
)";

// The client that started us reads stderr to its end, to learn that we listen or why not.
Result<> close_standard_streams() {
  const Fd null = TRY(open_file("/dev/null", O_RDWR));
  for (int stream = 0; stream < kStandardStreams; ++stream) dup2(null.get(), stream);
  return {};
}

Result<> run_daemon(bool detach) {
  const Locations locations = TRY(Locations::from_environment());
  Fd activated = TRY(take_activated_socket(locations));
  if (detach) {
    const pid_t child = fork();
    TRY(check(child, "fork"));
    if (child > 0) _exit(0);
    setsid();
  }
  TRY(reset_process_state());
  const Config config = TRY(load_config(locations.config_file()));
  const std::optional<DaemonLocks> lock =
      TRY(become_the_daemon(locations, static_cast<bool>(activated)));
  if (!lock && detach) return {};
  if (!lock)
    return fail(ErrorKind::conflict, "the daemon is running already",
                "see sandbox-ctl status; if systemd has its socket, run systemctl --user stop "
                "sandboxd.socket");

  DiskReserve(locations.state_folder).release_if_disk_is_full();
  TRY(upgrade_state_folder(locations.state_folder));
  const bool debug = environment_value("SANDBOX_MCP_DEBUG") == "1";
  TRY(open_log(locations.log_file(), debug ? "debug" : config.log_level, !detach));
  log_info(cat("sandboxd ", kVersion, " starting"));
  Machine machine = TRY(Machine::inspect(config, locations));
  log_info(machine.cgroups
               ? "limits are enforced in " + machine.cgroups->path
               : "limits are enforced by the supervisor: " + machine.cgroups.error().message);
  Fd worker_lock = TRY(WorkerLauncher::wait_for_old_workers(machine.locations.state_folder));
  Fd stopping = TRY(make_event());
  Daemon daemon(config, std::move(machine), std::move(stopping), std::move(worker_lock));
  TRY(daemon.load());

  const bool owns_socket = !activated;
  Fd listener =
      owns_socket ? TRY(listen_for_clients(daemon.machine.locations)) : std::move(activated);
  if (detach) TRY(close_standard_streams());
  auto outcome = run_server(daemon, std::move(listener), owns_socket);
  const bool clean = daemon.shut_down();
  log_info("stopped");
  // A thread that is stuck still uses what the destructors would free.
  if (!clean) _exit(1);
  return outcome;
}

Result<> run(const std::vector<std::string_view>& arguments) {
  const std::string option = join(arguments, " ");
  if (option == "--help" || option == "-h") return write_all(STDOUT_FILENO, kHelp);
  if (option == "--version") return write_all(STDOUT_FILENO, cat("sandboxd ", kVersion, '\n'));
  if (!option.empty() && option != "--detach") {
    return invalid(cat("unknown option '", option, "'"), "see sandboxd --help");
  }
  return run_daemon(!option.empty());
}

}  // namespace
}  // namespace sandboxd

int main(int count, char** arguments) {
  sandboxd::occupy_standard_descriptors();
  const auto outcome = sandboxd::run({arguments + 1, arguments + count});
  if (outcome) return 0;
  best_effort(sandboxd::write_all(STDERR_FILENO, "sandboxd: " + outcome.error().describe() + "\n"));
  return 125;
}
