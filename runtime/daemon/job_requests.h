#pragma once

#include "daemon/connection.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, ExecRequest& request);
Result<Reply> handle(Connection& connection, const FileRequest& request);
Result<Reply> handle(Connection& connection, const JobRequest& request);
Result<Reply> handle(Connection& connection, const ListJobsRequest& request);

}  // namespace sandboxd
