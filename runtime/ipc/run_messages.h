// Running a command, and following it as a job.
#pragma once

#include "base/folder.h"
#include "ipc/command.h"
#include "ipc/common_messages.h"
#include "ipc/report.h"
#include "policy/caller.h"

namespace sandboxd {

enum class ChangeMode : std::uint8_t { keep, discard, write, last = write };

// How much of a job's output one reply may have, for both streams together.
struct ExcerptLimit {
  std::uint64_t bytes = 64 * kKiB;
  // As a JSON string, in which binary output is up to six times as long.
  std::uint64_t escaped_bytes = 384 * kKiB;
  RECORD(ExcerptLimit, bytes, escaped_bytes)
};

struct JobOptions {
  // The reply comes when the command ends, or after this long.
  Millis wait{0};
  std::string input;
  bool keep_input_open = false;
  bool merge_output = false;
  // What the list of jobs calls it. By default, its last argument.
  std::string label;
  // If set, the wait ends as soon as this port listens.
  std::optional<std::uint16_t> serves_port;
  // Offers that port on the host's loopback, which a connection with a key may not do.
  bool publishes = false;
  ExcerptLimit excerpt;
  RECORD(JobOptions, wait, input, keep_input_open, merge_output, label, serves_port, publishes,
         excerpt)
};

// The one request that runs a command, for every kind of client.
//
// Without `job`, the command is attached: it reads and writes the pipes that are sent with this,
// and ends with the connection. The replies are Started if it has a terminal or may ask, any Notice
// and Suspended, and then Report.
//
// With `job`, the daemon holds the streams, and the command can outlast the request. The reply is
// JobState.
//
// A narrowed connection must name a workspace, and its ceiling takes the place of `caller`.
struct RunRequest {
  // With neither this nor `continue_latest`, the command gets a new sandbox over `project`.
  std::string workspace_id;
  Caller caller;
  std::string project;
  FileId project_id;
  ChangeMode changes = ChangeMode::keep;
  Command command;
  std::optional<Terminal> terminal;
  // The policy's timeout is the default, and the most.
  std::optional<Millis> timeout;
  // Runs in the workspace that was used last, of `project` or else of the nearest folder above it.
  bool continue_latest = false;
  // If the workspace runs already, the command takes its policy and environment, not `caller`'s.
  bool joins_running = false;
  // For as long as the command runs. A policy's ports last as long as a workspace's sandbox.
  std::vector<PublishedPort> publish;
  std::optional<JobOptions> job;
  // Runs in the lasting workspace of `project`, which is made if there is none.
  bool is_for_project = false;
  // Passes over lasting workspaces.
  bool is_fresh = false;
  // For an attached command in a workspace: the processes that it leaves go on, as a job.
  bool keeps_leftovers = false;
  // The daemon sets this: the rules that the command brings to a lasting workspace.
  std::optional<NetworkPolicy> network;
  RECORD(RunRequest, workspace_id, caller, project, project_id, changes, command, terminal, timeout,
         continue_latest, joins_running, publish, job, is_for_project, is_fresh, keeps_leftovers,
         network)
};

// Carries the master of the command's terminal, if it has one. A command that `announces_pid` gets
// one more of these, once its process runs.
struct Started {
  // The id under which its questions wait.
  std::string id;
  // As the sandbox numbers it.
  int pid = 0;
  RECORD(Started, id, pid)
};

// Builds a sandbox on the connection's terms, and runs a shell in it. The reply is Report.
struct ProbeRequest {
  RECORD(ProbeRequest)
};

// The reply is Done, with a socket that is connected to the port that a job serves.
struct ConnectRequest {
  std::string job_id;
  // With no job, any port of this workspace.
  std::string workspace_id;
  std::uint16_t port = 0;
  RECORD(ConnectRequest, job_id, workspace_id, port)
};

// `output` reads the next page, and `follow` sends each page as an Output as soon as it is written.
// The other actions give the start and the end of what is new.
enum class JobAction : std::uint8_t { output, follow, wait, input, signal, stop, last = stop };

// Acts on a job. The reply is JobState, when the job ends or after `wait`.
struct JobRequest {
  std::string job_id;
  JobAction action = JobAction::output;
  std::uint64_t stdout_cursor = 0;
  std::uint64_t stderr_cursor = 0;
  Millis wait{0};
  std::string input;
  bool close_input = false;
  int signal = 0;
  ExcerptLimit excerpt;
  RECORD(JobRequest, job_id, action, stdout_cursor, stderr_cursor, wait, input, close_input, signal,
         excerpt)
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

struct Output {
  OutputExcerpt standard_output;
  OutputExcerpt standard_error;
  RECORD(Output, standard_output, standard_error)

  [[nodiscard]] bool has_gaps() const {
    return standard_output.omitted + standard_error.omitted > 0;
  }
};

// How a call of a service ended.
struct CallOutcome {
  // As the service gave them: none, one, or a second about the files that changed.
  std::vector<std::string> answers;
  bool started = false;
  // The service died during the call, and the report is the service's own.
  bool service_ended = false;
  RECORD(CallOutcome, answers, started, service_ended)
};

struct JobState {
  // Empty if the job has ended and nothing is left to read.
  std::string job_id;
  std::string workspace_id;
  std::string command;
  double wall_ms = 0;
  Output output;
  // Set once the job has ended.
  std::optional<Report> report;
  BothChanged both_changed;
  // Set once a call of a service has ended. A listing leaves it out.
  std::optional<CallOutcome> call;
  // These two answer `serves_port`.
  std::uint16_t host_port = 0;
  bool listens = false;
  RECORD(JobState, job_id, workspace_id, command, wall_ms, output, report, both_changed, call,
         host_port, listens)
};

// The reply is JobList.
struct ListJobsRequest {
  // Empty for all.
  std::string workspace_id;
  RECORD(ListJobsRequest, workspace_id)
};

struct JobList {
  std::vector<JobState> jobs;
  RECORD(JobList, jobs)
};

}  // namespace sandboxd
