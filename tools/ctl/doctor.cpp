#include "tools/ctl/doctor.h"

#include <nlohmann/json.hpp>

#include "base/path.h"
#include "base/process/landlock.h"
#include "cli/policy_options.h"
#include "cli/program.h"
#include "client/client.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/trial_run.h"

namespace sandboxd {
namespace {

struct Check {
  std::string name;
  bool on = false;
  std::string detail;
  std::string remedy;
  // If an essential check fails, no sandbox should be trusted.
  bool essential = true;
};

using Checks = std::vector<Check>;

void check_isolation(Environment facts, Checks& checks) {
  const auto add = [&](std::string name, bool on, std::string detail) {
    checks.push_back(
        {std::move(name), on, std::move(detail), "this is a fault in sandboxd: please report it"});
  };
  const Result<Folder> ours = Folder::open("/proc/self/ns");
  for (const char* space : {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}) {
    const std::string outside = ours ? ours->read_link(space).value_or("") : "";
    add(cat(space, " namespace"), facts[space].starts_with(space) && facts[space] != outside, "");
  }
  add("unprivileged user", facts.contains("Uid:") && !facts["Uid:"].starts_with('0'),
      "host uid " + facts["host_uid"]);
  bool no_capabilities = true;
  for (const char* set : {"CapInh:", "CapPrm:", "CapEff:", "CapBnd:", "CapAmb:"}) {
    no_capabilities = no_capabilities && facts[set] == "0000000000000000";
  }
  add("no capabilities", no_capabilities, "");
  add("no_new_privs", facts["NoNewPrivs:"] == "1", "");
  add("seccomp filter", facts["Seccomp:"] == "2", "");
  add("init out of reach", facts["init"] == "hidden", "");
  add("read-only root", facts["mount:/"].starts_with("tmpfs ro,"), "");
  add("copy-on-write project",
      facts["mount:" + facts["project"]].starts_with("overlay") &&
          facts["project_writable"] == "yes",
      "");
  add("no network", facts["routes"] == "0", "loopback only");
}

void check_limits(const Status& status, const Report& report, Checks& checks) {
  const std::string remedy = status.has_cgroup
                                 ? "delegate the cpu and io controllers too (under systemd, "
                                   "set Delegate=yes in a drop-in for user@.service)"
                                 : status.cgroup_problem.remedy;
  const auto add = [&](std::string name, bool on, std::string detail) {
    checks.push_back({std::move(name), on, std::move(detail), remedy, false});
  };
  const auto enforced = [&](const char* name) {
    return std::ranges::count(report.not_enforced, name) == 0;
  };
  const std::string enforcer = status.has_cgroup ? "by the kernel" : "by the supervisor";
  add("cgroup v2", status.has_cgroup, status.has_cgroup ? "" : status.cgroup_problem.message);
  add("memory limit", true, enforcer);
  add("process limit", true, enforcer);
  add("CPU limit", true,
      enforced("fractional_cpus") ? "by the kernel" : "in whole CPUs, by affinity");
  add("disk limit", true, "by the supervisor");
  add("kernel memory limit", enforced("kernel_memory"), "");
  add("I/O limit", enforced("io_bps"), "");
  checks.push_back({"no swapping", status.has_cgroup && enforced("swap"),
                    status.has_cgroup ? "" : "swapped pages count towards the memory limit",
                    status.has_cgroup ? "boot with swap accounting on" : remedy, false});
  const bool has_listener = std::ranges::none_of(report.warnings, [](const std::string& warning) {
    return warning.contains("no seccomp listener");
  });
  checks.push_back({"seccomp listener", has_listener,
                    "names denied calls, and lets folders be renamed",
                    "another listener is installed above the daemon, as on WSL2 with mirrored "
                    "networking: set networkingMode=NAT in .wslconfig",
                    false});
}

Result<> examine(const Locations& locations, Checks& checks) {
  Policy policy = TRY(PolicyOptions().resolve(locations, "/"));
  // Check the baseline sandbox, with no network access, published ports or image.
  policy.network = {};
  policy.publish = {};
  policy.image = {};
  policy.home.clear();
  // Request these limits only to see whether they can be enforced.
  policy.limits.io_bps = kGiB;
  policy.limits.cpus = 0.9;
  const Fd daemon = TRY(connect_to_daemon(locations));
  const Status status = TRY(call<Status>(daemon, StatusRequest{}));
  const TrialRun trial = TRY(try_sandbox(daemon, make_caller(std::move(policy), locations)));
  checks.push_back({"sandbox", true, "a shell ran in one, on Linux " + status.kernel});
  check_isolation(trial.facts, checks);
  check_limits(status, trial.report, checks);
  return {};
}

Result<int> doctor(const Locations& locations, bool as_json) {
  const Json findings = doctors_findings(locations);
  std::vector<std::vector<std::string>> rows;
  std::string last_remedy;
  for (const Json& check : findings["checks"]) {
    rows.push_back({check["on"] == true ? "on" : "OFF", check["name"], check["detail"]});
    if (const std::string remedy = text_member(check, "remedy"); !remedy.empty())
      rows.push_back(
          {"", "",
           "remedy: " + (std::exchange(last_remedy, remedy) == remedy ? "as above" : remedy)});
  }
  print_listing(as_json, findings, rows);
  return findings["usable"] == true ? 0 : 1;
}

}  // namespace

Json doctors_findings(const Locations& locations) {
  Checks checks;
  if (const auto examined = examine(locations, checks); !examined) {
    checks.push_back({"sandbox", false, examined.error().message, examined.error().remedy});
  }
  checks.push_back({"Landlock", landlock_version() > 0,
                    "a second wall around sandbox-mcp, and the one around diff and apply",
                    "add landlock to the kernel's lsm= option", false});
  const bool usable =
      std::ranges::all_of(checks, [](const Check& check) { return check.on || !check.essential; });
  Json json{{"usable", usable}, {"checks", Json::array()}};
  for (const Check& check : checks) {
    json["checks"].push_back({{"name", check.name},
                              {"on", check.on},
                              {"detail", check.detail},
                              {"remedy", check.on ? Json() : Json(check.remedy)}});
  }
  return json;
}

void add_doctor_command(Commands& commands) {
  auto& as_json = commands.options<bool>();
  CommandLine& command =
      commands.root().subcommand("doctor", "Try a sandbox, and list each protection");
  command.flag("--json", as_json, "Print JSON");
  commands.on(command, [&](const Locations& locations) { return doctor(locations, as_json); });
}

}  // namespace sandboxd
