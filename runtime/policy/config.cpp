#include "policy/config.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/document.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/path.h"
#include "policy/builtin.h"
#include "policy/limit_settings.h"

namespace sandboxd {
namespace {

struct Setting {
  std::string_view name;
  std::string_view description;
  Result<> (*set)(Config&, std::string_view);
  std::string (*get)(const Config&);
};

template <auto Member>
constexpr Setting duration_setting(std::string_view name, std::string_view description) {
  return {name, description,
          [](Config& config, std::string_view text) -> Result<> {
            config.*Member = TRY(parse_duration(text));
            if (config.*Member == Millis(0)) return invalid("it must be longer than 0");
            return {};
          },
          [](const Config& config) { return format_duration(config.*Member); }};
}

template <auto Member>
constexpr Setting size_setting(std::string_view name, std::string_view description) {
  return {name, description,
          [](Config& config, std::string_view text) -> Result<> {
            config.*Member = TRY(parse_size(text));
            return {};
          },
          [](const Config& config) { return format_size(config.*Member); }};
}

template <auto Member, std::uint64_t Least, std::uint64_t Most>
constexpr Setting count_setting(std::string_view name, std::string_view description) {
  return {name, description,
          [](Config& config, std::string_view text) -> Result<> {
            const auto count = parse_number<std::uint64_t>(text);
            if (!count || std::clamp(*count, Least, Most) != *count) {
              return invalid(cat("'", text, "' is not a whole number from ", Least, " to ", Most));
            }
            config.*Member = *count;
            return {};
          },
          [](const Config& config) { return cat(config.*Member); }};
}

template <auto Member, auto Check>
constexpr Setting text_setting(std::string_view name, std::string_view description) {
  return {name, description,
          [](Config& config, std::string_view text) -> Result<> {
            TRY(Check(text));
            config.*Member = text;
            return {};
          },
          [](const Config& config) { return config.*Member; }};
}

Result<> check_log_level(std::string_view text) {
  constexpr std::array<std::string_view, 5> kLevels{"debug", "info", "warn", "error", "off"};
  if (std::ranges::find(kLevels, text) != kLevels.end()) return {};
  return invalid(cat("'", text, "' is not a log level"), "use one of " + join(kLevels, ", "));
}

// A relative path would let whichever project is current supply the policy.
Result<> check_policy(std::string_view text) {
  if (builtin_policy(text) || text.starts_with('/') || text.starts_with("~/")) return {};
  return invalid(cat("'", text, "' is not a built-in policy"), "give a file by its absolute path");
}

Result<> check_cgroup(std::string_view text) {
  if (text == "auto" || text == "off" || text.starts_with('/')) return {};
  return invalid(cat("'", text, "' is not a cgroup"), "use auto, off, or its absolute path");
}

constexpr std::array kSettings{
    text_setting<&Config::policy, check_policy>("policy", "The policy when none is given"),
    text_setting<&Config::log_level, check_log_level>("log_level",
                                                      "debug, info, warn, error or off"),
    duration_setting<&Config::idle_timeout>("idle_timeout", "The daemon leaves after this long"),
    count_setting<&Config::pool_size, 0, 64>("pool_size", "Sandboxes built ahead, per project"),
    text_setting<&Config::cgroup, check_cgroup>("cgroup",
                                                "auto, off, or a delegated cgroup's path"),
    count_setting<&Config::root_workload_id, 1, 4'294'967'294>(
        "root_workload_id", "The host uid and gid of workloads that root starts"),
    duration_setting<&Config::workspace_idle_timeout>(
        "workspace_idle_timeout", "A workspace's processes stop after this long with no client"),
    count_setting<&Config::max_live_workspaces, 1, 100'000>(
        "max_live_workspaces", "The most workspaces with a running sandbox"),
    size_setting<&Config::max_total_disk>("max_total_disk",
                                          "Past this, no clone, fork or snapshot is made"),
    duration_setting<&Config::journal_retention>("journal_retention",
                                                 "How long the audit journal keeps an entry"),
    duration_setting<&Config::undo_retention>("undo_retention", "How long an apply can be undone"),
    size_setting<&Config::max_undo_disk>(
        "max_undo_disk", "The total of the files kept for undo; past it the oldest go"),
    duration_setting<&Config::artifact_retention>("artifact_retention",
                                                  "How long a version of an artifact is kept"),
    size_setting<&Config::max_total_artifacts>(
        "max_total_artifacts", "The total of one workspace's artifacts; past it the oldest go"),
};

std::vector<std::string_view> all_keys() {
  std::vector<std::string_view> keys = limit_names();
  for (const Setting& setting : kSettings) keys.push_back(setting.name);
  return keys;
}

Failure unknown_key(std::string_view key) {
  return invalid(cat("there is no setting called '", key, "'"),
                 suggest(key, all_keys(), "see sandbox-ctl config show"));
}

Result<> set_value(Config& config, std::string_view key, std::string_view value) {
  const auto* setting = std::ranges::find(kSettings, key, &Setting::name);
  if (setting != kSettings.end()) return setting->set(config, value);
  if (std::ranges::count(limit_names(), key) == 0) return unknown_key(key);
  return set_limit(config.limits, key, value);
}

Result<std::optional<Node>> read_config(const std::string& path) {
  const auto text = read_file(path);
  if (!text && text.error().error_number != ENOENT) return fail(text.error());
  if (!text || trim(*text).empty()) return std::nullopt;
  Node root = TRY(parse_document(path, *text));
  TRY(root.expect(Node::Type::object));
  return root;
}

std::string with_value(const Node& root, const std::string& key, const std::string& json) {
  std::string text = root.document->utf8;
  const auto old = std::ranges::find(root.children, key, &Node::key);
  if (old != root.children.end()) return text.replace(old->begin, old->end - old->begin, json);
  return text.insert(root.begin + 1,
                     cat("\n  \"", key, "\": ", json, root.children.empty() ? "" : ","));
}

}  // namespace

Result<Config> load_config(const std::string& path) {
  Config config;
  const std::optional<Node> root = TRY(read_config(path));
  if (!root) return config;
  TRY(root->expect_keys(all_keys()));
  for (const Node& member : root->children) {
    if (member.type == Node::Type::null) continue;
    TRY(member.locate(set_value(config, member.key, TRY(member.scalar()))));
  }
  return config;
}

std::vector<ConfigEntry> describe(const Config& config) {
  std::vector<ConfigEntry> entries;
  const auto add = [&](const auto& setting, const auto& from) {
    entries.push_back(
        {std::string(setting.name), setting.get(from), std::string(setting.description)});
  };
  for (const LimitSetting& setting : limit_settings()) add(setting, config.limits);
  for (const Setting& setting : kSettings) add(setting, config);
  return entries;
}

Result<std::string> get_config_value(const Config& config, std::string_view key) {
  for (const ConfigEntry& entry : describe(config)) {
    if (entry.key == key) return entry.value;
  }
  return unknown_key(key);
}

Result<> set_config_value(const std::string& path, const std::string& key,
                          const std::string& value) {
  Config trial;
  TRY(in_context(set_value(trial, key, value), key));
  std::optional<Node> root = TRY(read_config(path));
  if (!root) root = TRY(parse_document(path, "{\n}\n"));
  const auto number = parse_number<std::uint64_t>(value);
  const std::string text = with_value(*root, key, number ? cat(*number) : dump_json(value));
  TRY(Folder::create(parent_of(path)));
  // Write to the real path, so that a symlink into a dotfiles folder stays a symlink.
  return replace_file(real_path(path).value_or(path), text, Durability::survives_power_cut);
}

}  // namespace sandboxd
