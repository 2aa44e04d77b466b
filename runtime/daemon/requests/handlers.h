// One handler for each request. `handle` returns the reply. `serve` sends it, because it has a
// descriptor to attach, or work to do afterwards. Access::permit has allowed the request already.
#pragma once

#include "daemon/connection.h"

namespace sandboxd {

// run.cpp
Result<> serve(Connection& connection, RunRequest& request, std::vector<Fd> descriptors);
Result<Reply> handle(Connection& connection, const ProbeRequest& request);

// files.cpp
Result<Reply> handle(Connection& connection, const FileRequest& request);

// call.cpp
Result<Reply> handle(Connection& connection, const CallRequest& request);

// jobs.cpp
Result<Reply> handle(Connection& connection, const JobRequest& request);
Result<Reply> handle(Connection& connection, const ListJobsRequest& request);
Result<> serve(Connection& connection, const ConnectRequest& request);

// create.cpp
Result<Reply> handle(Connection& connection, CreateWorkspaceRequest& request);
Result<Reply> handle(Connection& connection, const DefaultWorkspaceRequest& request);

// workspaces.cpp
Result<Reply> handle(Connection& connection, const StopWorkspaceRequest& request);
Result<Reply> handle(Connection& connection, const RemoveWorkspaceRequest& request);
Result<Reply> handle(Connection& connection, const CollectRequest& request);
Result<> serve(Connection& connection, ChangesRequest& request);
Result<Reply> handle(Connection& connection, ApplyRequest& request);
Result<Reply> handle(Connection& connection, const SnapshotRequest& request);
Result<Reply> handle(Connection& connection, const DescribeRequest& request);

// updates.cpp
Result<Reply> handle(Connection& connection, RevertRequest& request);
Result<Reply> handle(Connection& connection, MergeRequest& request);
Result<Reply> handle(Connection& connection, const UndoRequest& request);

// client_files.cpp
Result<Reply> handle(Connection& connection, const ReadClientFilesRequest& request);
Result<Reply> handle(Connection& connection, SaveClientFileRequest& request);
Result<Reply> handle(Connection& connection, const LockRequest& request);

// monitoring.cpp
Result<Reply> handle(Connection& connection, const StatusRequest& request);
Result<Reply> handle(Connection& connection, const LoadRequest& request);
Result<Reply> handle(Connection& connection, const HistoryRequest& request);
Result<Reply> handle(Connection& connection, const SubscribeRequest& request);

// questions.cpp
Result<Reply> handle(Connection& connection, const WaitingRequest& request);
Result<Reply> handle(Connection& connection, const AnswerRequest& request);
Result<Reply> handle(Connection& connection, const ApprovalRequest& request);
Result<Reply> handle(Connection& connection, const DecideRequest& request);
// images.cpp
Result<Reply> handle(Connection& connection, const ImageRequest& request);

// keys.cpp
Result<Reply> handle(Connection& connection, NarrowRequest& request);
Result<Reply> handle(Connection& connection, const SignInRequest& request);
Result<Reply> handle(Connection& connection, const KeyRequest& request);

}  // namespace sandboxd
