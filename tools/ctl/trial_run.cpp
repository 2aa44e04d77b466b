#include "tools/ctl/trial_run.h"

#include "client/captured_run.h"

namespace sandboxd {
namespace {

// Prints one "name value" pair per line. It needs only a shell and coreutils.
constexpr const char* kScript = R"sh(
while read -r name value; do echo "$name $value"; done </proc/self/status
for space in user mnt pid net ipc uts cgroup; do echo "$space $(readlink /proc/self/ns/$space)"; done
read -r inside outside count </proc/self/uid_map; echo "host_uid $outside"
routes=0
while read -r device rest; do [ "$device" = Iface ] || routes=$((routes + 1)); done </proc/net/route
echo "routes $routes"
while read -r source point type options rest; do echo "mount:$point $type $options"; done </proc/self/mounts
echo "project $PWD"
cat /proc/1/environ >/dev/null 2>&1 || echo "init hidden"
touch .sandbox-doctor && echo "project_writable yes"
)sh";

}  // namespace

Result<TrialRun> try_sandbox(const Fd& daemon, const Caller& caller) {
  const std::string project = "/";
  struct stat status{};
  TRY(check(stat(project.c_str(), &status), project));
  RunRequest request{.caller = caller,
                     .project = project,
                     .project_id = id_of(status),
                     .changes = ChangeMode::discard,
                     .command = {.arguments = {"/bin/sh", "-c", kScript}}};
  request.caller.policy.limits.timeout = std::chrono::minutes(1);
  const auto [report, output] = TRY(run_captured(daemon, request));
  if (report.exit_status() != 0) {
    return fail(ErrorKind::execution, cat("a shell failed in it: ", report.reason, ' ',
                                          truncate_middle(output.standard_error, 200)));
  }
  TrialRun trial{.report = report};
  for (const std::string_view line : split(output.standard_output, '\n')) {
    const std::size_t space = std::min(line.find(' '), line.size());
    trial.facts[std::string(line.substr(0, space))] = trim(line.substr(space));
  }
  return trial;
}

}  // namespace sandboxd
