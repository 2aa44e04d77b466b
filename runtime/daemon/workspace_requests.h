#pragma once

#include "daemon/connection.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const DefaultWorkspaceRequest& request);
Result<Reply> handle(Connection& connection, CreateWorkspaceRequest& request);
Result<Reply> handle(Connection& connection, const StopWorkspaceRequest& request);
Result<Reply> handle(Connection& connection, const RemoveWorkspaceRequest& request);
Result<Reply> handle(Connection& connection, const CollectRequest& request);
Result<Reply> handle(Connection& connection, ApplyRequest& request);
Result<Reply> handle(Connection& connection, const SnapshotRequest& request);
Result<Reply> handle(Connection& connection, const HistoryRequest& request);
// It replies itself, since it may have a descriptor to send.
Result<> serve_changes(Connection& connection, ChangesRequest& request);

}  // namespace sandboxd
