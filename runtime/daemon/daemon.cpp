#include "daemon/daemon.h"

#include <sys/utsname.h>
#include <unistd.h>

namespace sandboxd {

std::shared_ptr<Presence> Activity::presence_of(const std::string& session) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(sessions_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Presence> presence = sessions_[session].lock();
  if (!presence) sessions_[session] = presence = std::make_shared<Presence>();
  return presence;
}

std::shared_ptr<Activity::Run> Activity::add_run(RunInfo info) {
  auto run = std::make_shared<Run>(std::move(info));
  const std::scoped_lock lock(mutex_);
  std::erase_if(runs_, [](const auto& other) { return other.expired(); });
  runs_.push_back(run);
  return run;
}

std::vector<RunInfo> Activity::runs() {
  const std::scoped_lock lock(mutex_);
  std::vector<RunInfo> list;
  for (const auto& entry : runs_) {
    if (const auto run = entry.lock()) {
      list.emplace_back(run->info).wall_ms = to_milliseconds(Clock::now() - run->start);
    }
  }
  return list;
}

Status Daemon::status(const Access& access) {
  utsname kernel{};
  uname(&kernel);
  Status result{.pid = getpid(),
                .uptime_ms = to_milliseconds(Clock::now() - start),
                .kernel = kernel.release,
                .has_cgroup = host.cgroups.has_value(),
                .pooled = pool.size(),
                .counters = host.counters.all()};
  if (!host.cgroups) result.cgroup_problem = host.cgroups.error();
  if (access.key) result.key = access.key->info;
  if (!access.ceiling) result.runs = activity.runs();
  std::map<std::string, std::uint64_t> active_jobs;
  for (const auto& job : jobs.all()) active_jobs[job->workspace_id()] += job->active() ? 1U : 0U;
  first_runs.list_those_with_changes();
  for (const auto& workspace : workspaces.visible_to(access)) {
    WorkspaceInfo& info = result.workspaces.emplace_back(workspace->info());
    info.jobs = active_jobs[workspace->id()];
    info.warnings = workspace->warnings();
    result.memory_bytes += workspace->memory_in_use();
    for (const StoredPlan& plan : workspace->plans().list())
      result.open_plans += plan.is_open ? 1 : 0;
  }
  return result;
}

}  // namespace sandboxd
