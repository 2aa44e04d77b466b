#include "wire/status_json.h"

#include <nlohmann/json.hpp>

#include "base/version.h"
#include "wire/workspace_json.h"

namespace sandboxd {

Json public_json(const Status& status) {
  Json cache{{"pooled_sandboxes", status.pooled}};
  std::map<std::string, std::uint64_t> counters = status.counters;
  for (const char* name : {"pool_hits", "pool_misses", "filter_hits", "filter_misses"}) {
    cache[name] = counters[name];
    counters.erase(name);
  }
  Json json{
      {"status", "running"},
      {"active_workspaces", std::ranges::count_if(status.workspaces, &WorkspaceInfo::running)},
      {"active_plans", status.open_plans},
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
  for (const WorkspaceInfo& workspace : status.workspaces)
    json["workspaces"].push_back(public_json(workspace));
  for (const RunInfo& run : status.runs) {
    json["runs"].push_back(
        {{"command", run.command}, {"project", run.project}, {"wall_ms", run.wall_ms}});
  }
  return json;
}

}  // namespace sandboxd
