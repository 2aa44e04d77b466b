#pragma once

#include "daemon/connection.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, CallRequest& request);

}  // namespace sandboxd
