#include "telemetry/log.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>

#include "base/units.h"

namespace sandboxd {
namespace {

constexpr std::size_t kLargestLog = 4 * kMiB;
constexpr std::size_t kOldLogs = 2;
constexpr std::size_t kLongestLine = 2000;

void write(spdlog::level::level_enum level, std::string_view text) {
  if (spdlog::should_log(level)) spdlog::log(level, printable(text.substr(0, kLongestLine)));
}

}  // namespace

Result<> open_log(const std::string& path, const std::string& level, bool also_stderr) {
  try {
    std::vector<spdlog::sink_ptr> sinks{
        std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, kLargestLog, kOldLogs)};
    if (also_stderr) sinks.push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
    spdlog::set_default_logger(
        std::make_shared<spdlog::logger>("sandboxd", sinks.begin(), sinks.end()));
  } catch (const spdlog::spdlog_ex& error) {
    return fail(ErrorKind::file_system, error.what());
  }
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e %P %l %v");
  spdlog::set_level(spdlog::level::from_str(level));
  spdlog::flush_on(spdlog::level::debug);
  return {};
}

bool debug_logging() { return spdlog::should_log(spdlog::level::debug); }
void log_debug(std::string_view text) { write(spdlog::level::debug, text); }
void log_info(std::string_view text) { write(spdlog::level::info, text); }
void log_warning(std::string_view text) { write(spdlog::level::warn, text); }

void log_if_failed(const Result<>& outcome) {
  if (!outcome) log_warning(outcome.error().describe());
}

}  // namespace sandboxd
