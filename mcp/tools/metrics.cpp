#include "mcp/tools/metrics.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "client/status_json.h"

namespace sandboxd::mcp {
namespace {

// A value from get_sandbox_status, with its Prometheus name.
struct Exported {
  const char* name;
  const char* pointer;
  const char* help;
  double scale = 1;
};

constexpr std::array kExported{
    Exported{"pool_hits_total", "/cache_stats/pool_hits", "Runs that took a sandbox built ahead."},
    Exported{"pool_misses_total", "/cache_stats/pool_misses", "Runs that had to build one."},
    Exported{"pooled_sandboxes", "/cache_stats/pooled_sandboxes", "Sandboxes built ahead."},
    Exported{"sandboxes_built_total", "/metrics/sandboxes_built", "Sandboxes built."},
    Exported{"daemon_errors_total", "/metrics/errors",
             "Requests that the daemon refused or failed."},
    Exported{"cpu_seconds_total", "/metrics/cpu_us", "CPU time of the commands that have ended.",
             1e-6},
    Exported{"memory_bytes", "/metrics/memory_bytes", "Memory in use in this key's workspaces."},
    Exported{"disk_bytes", "/metrics/disk_bytes", "Their size on disk, as last measured."},
    Exported{"jobs", "/metrics/jobs", "Their jobs that run."},
    Exported{"active_workspaces", "/active_workspaces", "Those with a running sandbox."},
    Exported{"active_plans", "/active_plans", "Their plans that have work left."},
    Exported{"daemon_uptime_seconds", "/system_info/uptime_ms", "Since the daemon started.", 1e-3},
};

}  // namespace

class Metrics::Page {
 public:
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = cat("sandboxd_", name);
    text += cat("# HELP ", name_, ' ', help, "\n# TYPE ", name_, ' ', type, '\n');
  }
  void add(std::string_view labels, auto value, std::string_view suffix = {}) {
    text += cat(name_, suffix, labels.empty() ? "" : cat('{', labels, '}'), ' ', value, '\n');
  }
  static std::string label(std::string_view name, const auto& value) {
    return cat(name, "=\"", value, '"');
  }

  void add_outcomes(const std::map<std::string, Series>& all, std::string_view subject,
                    std::string_view outcome) {
    for (const auto& [name, series] : all) {
      for (const auto& [value, count] : series.outcomes)
        add(cat(label(subject, name), ',', label(outcome, value)), count);
    }
  }
  void add_histograms(const std::map<std::string, Series>& all, std::string_view subject) {
    for (const auto& [name, series] : all) {
      const std::string which = label(subject, name);
      for (std::size_t index = 0; index < kBounds.size(); ++index)
        add(cat(which, ',', label("le", kBounds.at(index))), series.within.at(index), "_bucket");
      add(cat(which, ',', label("le", "+Inf")), series.count, "_bucket");
      add(which, series.seconds, "_sum");
      add(which, series.count, "_count");
    }
  }

  std::string text;

 private:
  std::string name_;
};

void Metrics::Series::add(std::string_view outcome, Clock::duration time) {
  const double taken = std::chrono::duration<double>(time).count();
  if (!outcome.empty()) ++outcomes[std::string(outcome)];
  ++count;
  seconds += taken;
  for (std::size_t index = 0; index < kBounds.size(); ++index)
    within.at(index) += taken <= kBounds.at(index) ? 1U : 0U;
}

Json Metrics::Series::as_json(const char* outcomes_name) const {
  return {{"count", count},
          {outcomes_name, outcomes},
          {"seconds", std::round(seconds * 1e6) / 1e6},
          {"within", within}};
}

void Metrics::count_request(const std::string& route, unsigned status, Clock::duration time) {
  const std::scoped_lock lock(mutex_);
  routes_[route].add(cat(status), time);
}

void Metrics::count_call(const std::string& tool, std::string_view error_type,
                         Clock::duration time) {
  const std::scoped_lock lock(mutex_);
  tools_[tool].add(error_type, time);
}

Json Metrics::as_json() const {
  Json json{{"latency_bounds_seconds", kBounds}, {"tools", Json::object()}};
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, series] : tools_) json["tools"][name] = series.as_json("errors");
  for (const auto& [name, series] : routes_) json["http"][name] = series.as_json("statuses");
  return json;
}

std::string Metrics::as_prometheus(const Status& status) const {
  Page page;
  const Json figures = public_json(status);
  for (const auto& [name, pointer, help, scale] : kExported) {
    page.begin(name, std::string_view(name).ends_with("_total") ? "counter" : "gauge", help);
    page.add("", figures.value(Json::json_pointer(pointer), 0.0) * scale);
  }
  page.begin("verdicts_total", "counter", "Commands, by how they ended.");
  for (unsigned number = 0; number <= std::to_underlying(Verdict::last); ++number) {
    const std::string_view verdict = name_of(static_cast<Verdict>(number));
    page.add(Page::label("verdict", verdict),
             figures["metrics"].value(cat("verdict_", verdict), std::uint64_t{0}));
  }
  const std::scoped_lock lock(mutex_);
  page.begin("http_requests_total", "counter", "HTTP requests, by route and status.");
  page.add_outcomes(routes_, "route", "status");
  page.begin("http_request_duration_seconds", "histogram",
             "From a request's first byte to its answer.");
  page.add_histograms(routes_, "route");
  page.begin("tool_errors_total", "counter", "Tool calls that failed, by the type of error.");
  page.add_outcomes(tools_, "tool", "type");
  page.begin("tool_duration_seconds", "histogram", "Tool calls, and how long they took.");
  page.add_histograms(tools_, "tool");
  return std::move(page.text);
}

}  // namespace sandboxd::mcp
