// A service is a process that stays in a workspace and takes calls. The daemon carries the calls,
// and does not read them. docs/architecture.md has the protocol that a service speaks.
#pragma once

#include <optional>

#include "wire/caller.h"
#include "wire/command.h"

namespace sandboxd {

// A workspace's own folder, which outlasts its processes and is no part of the project.
inline constexpr const char* kDataFolder = "/.sandbox";

struct ServiceStart {
  Command command;
  // The first packet that it gets.
  std::string greeting;
  // Changed files are not looked for in folders with these names, or that hold these files.
  std::vector<std::string> unwatched_folders;
  std::vector<std::string> unwatched_marks;
  RECORD(ServiceStart, command, greeting, unwatched_folders, unwatched_marks)
};

// Makes a job of one call: JobState, when it is answered or after `wait`; or ServiceAbsent.
struct CallRequest {
  std::string workspace_id;
  // Empty for a process of this call's own.
  std::string service;
  std::optional<ServiceStart> start;
  // Kills the one that runs.
  bool restart = false;
  // Needed to start one, unless the connection is narrowed.
  std::optional<Caller> caller;
  std::string header;
  // Code to run, which the journal keeps.
  std::string source;
  // What the journal says of a call with no source, if anything.
  std::string summary;
  std::optional<Millis> timeout;
  Millis wait{0};
  bool keep_input_open = false;
  bool tracks_files = false;
  RECORD(CallRequest, workspace_id, service, start, restart, caller, header, source, summary,
         timeout, wait, keep_input_open, tracks_files)
};

// Send the request again, with `start`.
struct ServiceAbsent {
  RECORD(ServiceAbsent)
};

struct CallOutcome {
  // As the service gave them: none, one, or a second about the files that changed.
  std::vector<std::string> answers;
  bool started = false;
  // The report is then that of the service.
  bool service_ended = false;
  RECORD(CallOutcome, answers, started, service_ended)
};

}  // namespace sandboxd
