#pragma once

#include "base/error.h"

namespace sandboxd {

// `level` is one of the configuration's. With `also_stderr`, lines go there as well as to the file.
Result<> open_log(const std::string& path, const std::string& level, bool also_stderr);

[[nodiscard]] bool debug_logging();
// Control characters are escaped, so a workload's text cannot forge a line.
void log_debug(std::string_view text);
void log_info(std::string_view text);
void log_warning(std::string_view text);

// Logs the failure of work that has no caller to report to.
void log_if_failed(const Result<>& outcome);

}  // namespace sandboxd
