#include "client/status_json.h"

#include <nlohmann/json.hpp>

#include "base/version.h"
#include "client/workspace_json.h"

namespace sandboxd {

Json public_json(const KeyInfo& key) {
  return {{"name", key.name},
          {"role", name_of(key.role)},
          {"created", format_time(key.created)},
          {"limits",
           {{"requests_per_minute", key.limits.requests_per_minute},
            {"workspaces", key.limits.workspaces},
            {"memory_bytes", key.limits.memory},
            {"disk_bytes", key.limits.disk}}}};
}

Json public_json(const Status& status) {
  Json cache{{"pooled_sandboxes", status.pooled}};
  std::map<std::string, std::uint64_t> counters = status.counters;
  for (const char* name : {"pool_hits", "pool_misses", "filter_hits", "filter_misses"}) {
    cache[name] = counters[name];
    counters.erase(name);
  }
  const auto open_plans = status.client_files_by_tag.find(kOpenTag);
  std::uint64_t disk_bytes = 0;
  std::uint64_t jobs = 0;
  for (const WorkspaceInfo& workspace : status.workspaces) {
    disk_bytes += workspace.bytes;
    jobs += workspace.jobs;
  }
  Json json{
      {"status", "running"},
      {"active_workspaces", std::ranges::count_if(status.workspaces, &WorkspaceInfo::running)},
      {"active_plans", open_plans == status.client_files_by_tag.end() ? 0 : open_plans->second},
      {"workspaces", Json::array()},
      {"runs", Json::array()},
      {"cache_stats", std::move(cache)},
      {"metrics", counters},
      {"system_info",
       {{"version", kVersion},
        {"pid", status.pid},
        {"uptime_ms", status.uptime_ms},
        {"kernel", status.kernel},
        {"limits_enforced_by", status.has_cgroup ? "cgroup2" : "supervisor"}}}};
  json["metrics"].update(
      {{"memory_bytes", status.memory_bytes}, {"disk_bytes", disk_bytes}, {"jobs", jobs}});
  if (status.key) json["key"] = public_json(*status.key);
  for (const WorkspaceInfo& workspace : status.workspaces)
    json["workspaces"].push_back(public_json(workspace));
  for (const RunInfo& run : status.runs) {
    json["runs"].push_back(
        {{"command", run.command}, {"project", run.project}, {"wall_ms", run.wall_ms}});
  }
  return json;
}

}  // namespace sandboxd
