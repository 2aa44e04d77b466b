// Messages between clients and the daemon. A connection carries one request at a time. Each request
// ends with its reply or an Error, and Notices may come first.
#pragma once

#include <variant>

#include "ipc/channel.h"
#include "ipc/client_file_messages.h"
#include "ipc/common_messages.h"
#include "ipc/event_messages.h"
#include "ipc/file_messages.h"
#include "ipc/image_messages.h"
#include "ipc/key_messages.h"
#include "ipc/option_messages.h"
#include "ipc/question_messages.h"
#include "ipc/run_messages.h"
#include "ipc/service_messages.h"
#include "ipc/workspace_messages.h"
#include "model/history.h"

namespace sandboxd {

// The daemon sends Alive at this interval while a request is in progress.
inline constexpr Millis kHeartbeatInterval{500};
struct Alive {
  RECORD(Alive)
};

// Ends the request in progress. It has no reply of its own.
struct CancelRequest {
  RECORD(CancelRequest)
};

// The remedies that depend on what kind of client asks. The defaults are for a person at a shell.
struct ClientRemedies {
  std::string unknown_workspace = "sandbox-ctl list shows them";
  std::string too_many_workspaces = "remove one with sandbox-ctl rm";
  std::string timeout_option = "--timeout";
  RECORD(ClientRemedies, unknown_workspace, too_many_workspaces, timeout_option)
};

// Permanently limits ("narrows") the connection to workspaces under these roots and to this policy.
// These limits are called its ceiling. The reply is Done.
struct NarrowRequest {
  Caller caller;
  std::vector<std::string> roots;
  // The same on all connections of one server.
  std::string session;
  // The connection can do nothing in any workspace until it has signed in.
  bool needs_key = false;
  ClientRemedies remedies;
  // The images that a workspace's options may put in the place of the policy's system.
  std::vector<std::string> images;
  // These two hold for the whole daemon, until it stops: the file that it takes its keys from in
  // place of its own, and the tag in its handles.
  std::string keys_file;
  std::string node_tag;
  RECORD(NarrowRequest, caller, roots, session, needs_key, remedies, images, keys_file, node_tag)
};

// The reply is Status.
struct StatusRequest {
  RECORD(StatusRequest)
};

// A command that is attached to a client.
struct RunInfo {
  std::string command;
  std::string project;
  double wall_ms = 0;
  std::string workspace_id;
  // A JobRequest can stop it by this id.
  std::string id;
  RECORD(RunInfo, command, project, wall_ms, workspace_id, id)
};

struct Status {
  int pid = 0;
  double uptime_ms = 0;
  std::string kernel;
  bool has_cgroup = false;
  // Why there is no cgroup, and the remedy.
  Error cgroup_problem;
  std::uint64_t pooled = 0;
  std::map<std::string, std::uint64_t> counters;
  std::vector<RunInfo> runs;
  std::vector<WorkspaceInfo> workspaces;
  // How many client files of the listed workspaces have each tag.
  std::map<std::string, std::uint64_t> client_files_by_tag;
  // What the sandboxes of the listed workspaces use now.
  std::uint64_t memory_bytes = 0;
  // Unset for a connection with no key.
  std::optional<KeyInfo> key;
  RECORD(Status, pid, uptime_ms, kernel, has_cgroup, cgroup_problem, pooled, counters, runs,
         workspaces, client_files_by_tag, memory_bytes, key)
};

// Finds or creates the session's live workspace over its first root. The reply is WorkspaceInfo.
struct DefaultWorkspaceRequest {
  std::string client;
  // The workspace that this server had before the daemon restarted.
  std::string preferred;
  // If there is none, the error is of the kind not_found, or conflict if another session holds it.
  bool only_finds = false;
  RECORD(DefaultWorkspaceRequest, client, preferred, only_finds)
};

// The reply is Load. It needs no key.
struct LoadRequest {
  RECORD(LoadRequest)
};

struct Load {
  std::uint64_t workspaces = 0;
  std::uint64_t running = 0;
  RECORD(Load, workspaces, running)
};

using Request =
    std::variant<RunRequest, ForwardSignal, CancelRequest, NarrowRequest, StatusRequest,
                 DefaultWorkspaceRequest, JobRequest, ListJobsRequest, StopWorkspaceRequest,
                 CreateWorkspaceRequest, RemoveWorkspaceRequest, CollectRequest, ChangesRequest,
                 ApplyRequest, SnapshotRequest, FileRequest, HistoryRequest, CallRequest,
                 ImageRequest, ReadClientFilesRequest, SaveClientFileRequest, LockRequest,
                 KeyRequest, SignInRequest, ProbeRequest, ConnectRequest, SubscribeRequest,
                 RevertRequest, MergeRequest, UndoRequest, WaitingRequest, AnswerRequest,
                 ApprovalRequest, DecideRequest, DescribeRequest, LoadRequest>;
using Reply =
    std::variant<Error, Done, Notice, Started, Suspended, Report, Status, WorkspaceInfo, JobState,
                 JobList, Output, Removed, Changes, Applied, Snapshots, FileReply, History,
                 ServiceAbsent, Images, ClientFiles, LockState, Keys, KeyInfo, Event, Alive,
                 Updated, Waiting, Answered, ApprovalState, Descriptions, Load>;

}  // namespace sandboxd
