#pragma once

#include "daemon/connection.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const ImageRequest& request);

}  // namespace sandboxd
