#pragma once

#include "daemon/connection.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const KeyRequest& request);
Result<Reply> handle(Connection& connection, const SignInRequest& request);

}  // namespace sandboxd
