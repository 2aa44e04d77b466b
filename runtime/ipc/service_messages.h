// A service is a long-lived process in a workspace that takes calls. The daemon forwards the calls
// without parsing them. docs/architecture.md has the protocol that a service speaks.
#pragma once

#include "ipc/run_messages.h"
#include "model/sandbox_names.h"

namespace sandboxd {

struct ServiceStart {
  Command command;
  // The first packet that the service gets.
  std::string greeting;
  // The search for changed files skips folders that have these names, or that hold these files.
  std::vector<std::string> unwatched_folders;
  std::vector<std::string> unwatched_marks;
  RECORD(ServiceStart, command, greeting, unwatched_folders, unwatched_marks)
};

// Runs one call as a job. The reply is JobState, when the call is answered or after `wait`, or
// ServiceAbsent.
struct CallRequest {
  std::string workspace_id;
  // The service's name. If it is empty, the call gets a process of its own.
  std::string service;
  std::optional<ServiceStart> start;
  // Kills the service first, if it runs.
  bool restart = false;
  // Needed unless the connection is narrowed.
  std::optional<Caller> caller;
  std::string header;
  // Code to run, which the journal keeps.
  std::string source;
  // An optional journal summary, for a call that has no `source`.
  std::string summary;
  std::optional<Millis> timeout;
  Millis wait{0};
  bool keep_input_open = false;
  bool tracks_files = false;
  ExcerptLimit excerpt;
  RECORD(CallRequest, workspace_id, service, start, restart, caller, header, source, summary,
         timeout, wait, keep_input_open, tracks_files, excerpt)
};

// The service is not running. Send the request again, with `start`.
struct ServiceAbsent {
  RECORD(ServiceAbsent)
};

}  // namespace sandboxd
