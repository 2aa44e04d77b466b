// The one configuration file: a flat JSON object of defaults and daemon settings.
#pragma once

#include "policy/policy.h"

namespace sandboxd {

struct Config {
  Limits limits;
  std::string policy = "default";
  std::string log_level = "info";
  Millis idle_timeout = std::chrono::minutes(5);
  std::uint64_t pool_size = 6;
  // "auto", "off", or the folder of a cgroup that the daemon may manage.
  std::string cgroup = "auto";
  // The host id of workloads that root starts. No account should have it.
  std::uint64_t root_workload_id = 2'000'000'000;
  Millis workspace_idle_timeout = std::chrono::minutes(10);
  std::uint64_t max_live_workspaces = 64;
  std::uint64_t max_total_disk = 50 * kGiB;
  Millis journal_retention = std::chrono::days(30);
  Millis undo_retention = std::chrono::days(7);
  std::uint64_t max_undo_disk = 2 * kGiB;
  Millis artifact_retention = std::chrono::days(7);
  std::uint64_t max_total_artifacts = 512 * kMiB;
};

struct ConfigEntry {
  std::string key;
  std::string value;
  std::string description;
};

// A missing file gives the defaults.
Result<Config> load_config(const std::string& path);
[[nodiscard]] std::vector<ConfigEntry> describe(const Config& config);
Result<std::string> get_config_value(const Config& config, std::string_view key);
// Edits the one value in place, so that comments and layout stay.
Result<> set_config_value(const std::string& path, const std::string& key,
                          const std::string& value);

}  // namespace sandboxd
