#pragma once

#include "daemon/connection.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const ReadPlansRequest& request);
Result<Reply> handle(Connection& connection, SavePlanRequest& request);

}  // namespace sandboxd
