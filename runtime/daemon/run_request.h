#pragma once

#include "daemon/connection.h"

namespace sandboxd {

// sandbox-run's request, from the choice of a sandbox to the report.
Result<> serve_run(Connection& connection, RunRequest& request, std::vector<Fd> pipes);

}  // namespace sandboxd
