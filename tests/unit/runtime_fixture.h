#pragma once

#include <sys/stat.h>

#include "client/client.h"
#include "policy/policy_file.h"
#include "tests/unit/support.h"
#include "workspace/workspace_system.h"

namespace sandboxd {

// The daemon's lower layers over a state folder of their own. The sandboxes are real.
class RuntimeTest : public testing::Test {
 public:
  ~RuntimeTest() override {
    for (const auto& workspace : workspaces.table.all()) stop_workspace(workspace->lock());
    scheduler.background.finish();
    umask(old_umask);
  }

  [[nodiscard]] Caller caller(std::uint64_t memory = 256 * kMiB) const {
    Caller made = make_caller(must(load_policy("strict", {}, {})), machine.locations);
    made.policy.limits.memory = memory;
    return made;
  }

  // The daemon gives every mode in full.
  mode_t old_umask = umask(0);
  TestFolder folder;
  Machine machine = must(Machine::inspect(
      {.cgroup = "off"},
      {folder.path("home"), folder.path("config"), folder.path("state"), {folder.path("run")}}));
  Telemetry telemetry;
  Store store{
      machine.locations.state_folder, {}, {[](const JournalEntry&) {}, [](const Result<>&) {}}};
  Scheduler scheduler{.stopping = must(make_event())};
  SandboxContext sandboxes{machine, scheduler, telemetry, {folder.path("state/scratch"), 0}};
  WorkspaceSystem workspaces{
      sandboxes,
      store,
      must(WorkerLauncher::wait_for_old_workers(machine.locations.state_folder)),
      {.max_total_disk = kGiB}};

 protected:
  RuntimeTest() {
    must(workspaces.table.load());
    must(workspaces.first_runs.recover());
  }
};

}  // namespace sandboxd
