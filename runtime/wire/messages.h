// What clients and the daemon say to each other. A connection carries one request at a time. Each
// ends in its reply or an Error; Notices may come first.
#pragma once

#include "base/folder.h"
#include "wire/caller.h"
#include "wire/channel.h"
#include "wire/command.h"
#include "wire/file_messages.h"
#include "wire/history_messages.h"
#include "wire/image_messages.h"
#include "wire/key_messages.h"
#include "wire/plan_messages.h"
#include "wire/report.h"
#include "wire/service_messages.h"
#include "wire/workspace_messages.h"

namespace sandboxd {

enum class ChangeMode : std::uint8_t { keep, discard, write, last = write };

// Runs one command on the pipes sent with it: Started if it has a terminal, any Suspended, then
// Report. Closing the connection kills it.
struct RunRequest {
  Caller caller;
  std::string project;
  FileId project_id;
  ChangeMode changes = ChangeMode::keep;
  Command command;
  std::optional<Terminal> terminal;
  // With either, it runs in an existing workspace: that one, or the project's latest.
  std::string workspace_id;
  bool continue_latest = false;
  // If that workspace runs, it is joined on the terms that it runs on.
  bool as_it_runs = false;
  // For as long as the command runs. Those of a policy last as long as a workspace's sandbox.
  std::vector<PublishedPort> publish;
  RECORD(RunRequest, caller, project, project_id, changes, command, terminal, workspace_id,
         continue_latest, as_it_runs, publish)
};

// Carries the terminal's master. Sent only if a terminal was asked for.
struct Started {
  RECORD(Started)
};

struct Notice {
  std::string text;
  RECORD(Notice, text)
};

// Comes at this interval while a request is in progress.
inline constexpr Millis kHeartbeatInterval{500};
struct Alive {
  RECORD(Alive)
};

// Ends the request in progress. It has no reply of its own.
struct CancelRequest {
  RECORD(CancelRequest)
};

struct Done {
  RECORD(Done)
};

// Limits the connection, for good, to workspaces under these roots and to this policy.
struct NarrowRequest {
  Caller caller;
  std::vector<std::string> roots;
  // The same on all connections of one server.
  std::string session;
  // It can do nothing in any workspace until it has signed in.
  bool needs_key = false;
  RECORD(NarrowRequest, caller, roots, session, needs_key)
};

// Builds a sandbox on the connection's terms, and runs a shell in it: Done.
struct ProbeRequest {
  RECORD(ProbeRequest)
};

struct StatusRequest {
  RECORD(StatusRequest)
};

struct RunInfo {
  std::string command;
  std::string project;
  double wall_ms = 0;
  std::string workspace_id;
  RECORD(RunInfo, command, project, wall_ms, workspace_id)
};

struct Status {
  int pid = 0;
  double uptime_ms = 0;
  std::string kernel;
  bool has_cgroup = false;
  // Why not, and the remedy.
  Error cgroup_problem;
  std::uint64_t pooled = 0;
  std::map<std::string, std::uint64_t> counters;
  std::vector<RunInfo> runs;
  std::vector<WorkspaceInfo> workspaces;
  std::uint64_t open_plans = 0;
  // Now, of the listed workspaces' sandboxes.
  std::uint64_t memory_bytes = 0;
  // Unset for a connection with no key.
  std::optional<KeyInfo> key;
  RECORD(Status, pid, uptime_ms, kernel, has_cgroup, cgroup_problem, pooled, counters, runs,
         workspaces, open_plans, memory_bytes, key)
};

// Finds or creates the session's live workspace over its first root: WorkspaceInfo.
struct DefaultWorkspaceRequest {
  std::string client;
  // The one that this server had before the daemon restarted.
  std::string preferred;
  RECORD(DefaultWorkspaceRequest, client, preferred)
};

// Starts a job in a workspace: JobState, when it ends or after `wait`.
struct ExecRequest {
  std::string workspace_id;
  Command command;
  std::optional<Millis> timeout;
  Millis wait{0};
  std::string input;
  bool keep_input_open = false;
  bool merge_output = false;
  bool terminal = false;
  // What the list of jobs calls it, if not its last argument.
  std::string label;
  // If set, the wait ends once this port listens.
  std::optional<std::uint16_t> serves_port;
  // Offers that port on the host's loopback, which a connection with a key may not.
  bool publishes = false;
  RECORD(ExecRequest, workspace_id, command, timeout, wait, input, keep_input_open, merge_output,
         terminal, label, serves_port, publishes)
};

// Done, with a socket that is connected to the port that a job serves.
struct ConnectRequest {
  std::string job_id;
  RECORD(ConnectRequest, job_id)
};

enum class JobAction : std::uint8_t { output, wait, input, signal, stop, last = stop };

// Acts on a job: JobState.
struct JobRequest {
  std::string job_id;
  JobAction action = JobAction::output;
  std::uint64_t stdout_cursor = 0;
  std::uint64_t stderr_cursor = 0;
  Millis wait{0};
  std::string input;
  bool close_input = false;
  int signal = 0;
  RECORD(JobRequest, job_id, action, stdout_cursor, stderr_cursor, wait, input, close_input, signal)
};

// A bounded excerpt of a stream: `head`, then `omitted` bytes, then `tail`.
struct OutputExcerpt {
  std::string head;
  std::uint64_t omitted = 0;
  std::string tail;
  // Where the excerpt ends, and how much has been written in all.
  std::uint64_t cursor = 0;
  std::uint64_t total = 0;
  RECORD(OutputExcerpt, head, omitted, tail, cursor, total)
};

struct JobState {
  // Empty if the job has ended and nothing is left to read.
  std::string job_id;
  std::string workspace_id;
  std::string command;
  double wall_ms = 0;
  OutputExcerpt standard_output;
  OutputExcerpt standard_error;
  // Set once the job has ended.
  std::optional<Report> report;
  // Paths of a live workspace that have changed both there and in its source.
  std::vector<std::string> shadowed;
  // Set once a call of a service has ended, unless only a summary was asked for.
  std::optional<CallOutcome> call;
  // These two answer `serves_port`.
  std::uint16_t host_port = 0;
  bool listens = false;
  RECORD(JobState, job_id, workspace_id, command, wall_ms, standard_output, standard_error, report,
         shadowed, call, host_port, listens)
};

struct ListJobsRequest {
  // Empty for all.
  std::string workspace_id;
  RECORD(ListJobsRequest, workspace_id)
};

struct JobList {
  std::vector<JobState> jobs;
  RECORD(JobList, jobs)
};

using Request =
    std::variant<RunRequest, ForwardSignal, CancelRequest, NarrowRequest, StatusRequest,
                 DefaultWorkspaceRequest, ExecRequest, JobRequest, ListJobsRequest,
                 StopWorkspaceRequest, CreateWorkspaceRequest, RemoveWorkspaceRequest,
                 CollectRequest, ChangesRequest, ApplyRequest, SnapshotRequest, FileRequest,
                 HistoryRequest, CallRequest, ImageRequest, ReadPlansRequest, SavePlanRequest,
                 KeyRequest, SignInRequest, ProbeRequest, ConnectRequest>;
using Reply = std::variant<Error, Done, Notice, Started, Suspended, Report, Status, WorkspaceInfo,
                           JobState, JobList, Removed, Changes, Applied, Snapshots, FileReply,
                           History, ServiceAbsent, Images, StoredPlans, Keys, KeyInfo, Alive>;

}  // namespace sandboxd
