#include "policy/limit_settings.h"

#include <algorithm>
#include <array>

namespace sandboxd {
namespace {

constexpr std::uint64_t kLargestSize = kGiB * kMiB;
constexpr Millis kLongest = std::chrono::days(3650);

Result<> check_size(std::string_view name, std::uint64_t bytes, std::uint64_t least) {
  if (bytes >= least && bytes <= kLargestSize) return {};
  return invalid(cat("a ", name, " limit of ", format_size(bytes), " is out of range"),
                 cat("use ", format_size(least), " or more; a bare number counts bytes"));
}

Result<> check_duration(std::string_view name, std::optional<Millis> duration) {
  if (!duration || (*duration > Millis(0) && *duration <= kLongest)) return {};
  return invalid(cat("the ", name, " must be longer than 0"), "use 'none' for no limit");
}

template <auto Member, auto Parse>
Result<> set_parsed(Limits& limits, std::string_view text) {
  if constexpr (requires { (limits.*Member).reset(); }) {
    if (lowercase(text) == "none") {
      (limits.*Member).reset();
      return {};
    }
  }
  limits.*Member = TRY(Parse(text));
  return {};
}

template <class Number>
Result<Number> parse_count(std::string_view text) {
  const auto number = parse_number<Number>(trim(text));
  if (number) return *number;
  return invalid(cat("'", text, "' is not a positive number"),
                 std::integral<Number> ? "write it like 256" : "write it like 2 or 0.5");
}

template <auto Member, auto Format>
std::string get_formatted(const Limits& limits) {
  const std::optional value = limits.*Member;
  return value ? Format(*value) : "none";
}

template <auto Member>
constexpr LimitSetting size_setting(std::string_view name, std::string_view option,
                                    std::string_view description) {
  return {name,
          option,
          "SIZE",
          description,
          set_parsed<Member, parse_size>,
          get_formatted<Member, format_size>};
}

template <auto Member>
constexpr LimitSetting duration_setting(std::string_view name, std::string_view option,
                                        std::string_view description) {
  return {name,
          option,
          "DURATION",
          description,
          set_parsed<Member, parse_duration>,
          get_formatted<Member, format_duration>};
}

template <auto Member, class Number>
constexpr LimitSetting count_setting(std::string_view name, std::string_view option,
                                     std::string_view description) {
  return {name,
          option,
          "N",
          description,
          set_parsed<Member, parse_count<Number>>,
          get_formatted<Member, cat<Number>>};
}

constexpr std::array kLimitSettings{
    size_setting<&Limits::memory>("memory", "--memory",
                                  "Resident memory, with files in /tmp and home (default 2G)"),
    count_setting<&Limits::cpus, double>("cpus", "--cpus", "CPU time, in cores (default 2)"),
    count_setting<&Limits::pids, std::uint64_t>("pids", "--pids",
                                                "Processes and threads (default 1024)"),
    size_setting<&Limits::disk>("disk", "--disk", "Space for changed files (default 5G)"),
    size_setting<&Limits::file_size>("file_size", "--file-size",
                                     "The largest file (default: the disk limit)"),
    size_setting<&Limits::io_bps>("io_bps", "--io-bps", "Disk bytes read, and written, per second"),
    duration_setting<&Limits::timeout>("timeout", "--timeout", "Wall time"),
    duration_setting<&Limits::grace>("grace", "--grace",
                                     "Time between SIGTERM and SIGKILL at a timeout (default 2s)"),
    duration_setting<&Limits::lifetime>(
        "lifetime", "--lifetime",
        "How long an unused workspace is kept (default 24h for a run's, else for ever)"),
};

}  // namespace

std::span<const LimitSetting> limit_settings() { return kLimitSettings; }

std::vector<std::string_view> limit_names() {
  std::vector<std::string_view> names;
  names.reserve(kLimitSettings.size());
  for (const LimitSetting& setting : kLimitSettings) names.push_back(setting.name);
  return names;
}

Result<> set_limit(Limits& limits, std::string_view name, std::string_view value) {
  const auto* setting = std::ranges::find(kLimitSettings, name, &LimitSetting::name);
  if (setting == kLimitSettings.end()) return invalid(cat("there is no limit called '", name, "'"));
  TRY(setting->set(limits, value));
  return validate(limits);
}

Result<> validate(const Limits& limits) {
  TRY(check_size("memory", limits.memory, 4 * kMiB));
  TRY(check_size("disk", limits.disk, kMiB));
  TRY(check_size("file size", limits.largest_file(), 1));
  TRY(check_size("throughput", limits.io_bps.value_or(kGiB), 4 * kKiB));
  const bool cpus_in_range = limits.cpus >= 0.01 && limits.cpus <= 4096;
  if (!cpus_in_range) return invalid(cat(limits.cpus, " CPUs is out of range"), "use 0.01 to 4096");
  if (limits.pids < 1 || limits.pids > 4'000'000) {
    return invalid(cat(limits.pids, " processes is out of range"), "use 1 to 4000000");
  }
  if (limits.grace < Millis(0) || limits.grace > kLongest) {
    return invalid("the grace period is out of range");
  }
  TRY(check_duration("timeout", limits.timeout));
  return check_duration("lifetime", limits.lifetime);
}

}  // namespace sandboxd
