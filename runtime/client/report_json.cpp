#include "client/report_json.h"

#include <nlohmann/json.hpp>

namespace sandboxd {
namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace

Json public_json(const Report& report) {
  const Limits& limits = report.limits;
  Json json{
      {"verdict", name_of(report.verdict)},
      {"exit_code", or_null(report.exit_code)},
      {"signal", or_null(report.signal)},
      {"reason", report.reason.empty() ? Json() : Json(report.reason)},
      {"wall_ms", report.wall_ms},
      {"cpu_ms", report.cpu_ms},
      {"peak_memory_bytes", report.peak_memory_bytes},
      {"denied_syscalls", Json::array()},
      {"denied_hosts", Json::array()},
      {"denied_requests", Json::array()},
      {"warnings", report.warnings},
      {"limits",
       {{"enforced_by", report.enforced_by_cgroup ? "cgroup2" : "supervisor"},
        {"not_enforced", report.not_enforced},
        {"memory_bytes", limits.memory},
        {"cpus", limits.cpus},
        {"pids", limits.pids},
        {"disk_bytes", limits.disk},
        {"file_size_bytes", limits.largest_file()},
        {"io_bps", or_null(limits.io_bps)},
        {"timeout_ms", limits.timeout ? Json(limits.timeout->count()) : Json()}}},
  };
  for (const DeniedSyscall& denied : report.denied_syscalls) {
    json["denied_syscalls"].push_back({{"name", denied.name}, {"count", denied.count}});
  }
  for (const DeniedHost& denied : report.denied_hosts) {
    json["denied_hosts"].push_back(
        {{"host", denied.host}, {"port", or_null(denied.port)}, {"count", denied.count}});
  }
  for (const DeniedRequest& denied : report.denied_requests) {
    json["denied_requests"].push_back({{"method", denied.method},
                                       {"host", denied.host},
                                       {"path", denied.path},
                                       {"count", denied.count}});
  }
  if (report.keep_failure) json["warnings"].push_back(report.keep_failure->describe());
  if (!report.workspace_id.empty()) json["workspace_id"] = report.workspace_id;
  return json;
}

}  // namespace sandboxd
