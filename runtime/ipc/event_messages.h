// Live events that the daemon sends to subscribers. docs/events.md has the public form.
#pragma once

#include "ipc/report.h"
#include "model/history.h"

namespace sandboxd {

// The daemon sends every Event that this connection may see, until the client sends any message.
// The reply is then Done.
struct SubscribeRequest {
  // Empty means all workspaces.
  std::string workspace_id;
  // A person has the review page open, and can be asked there.
  bool is_page = false;
  RECORD(SubscribeRequest, workspace_id, is_page)
};

enum class EventType : std::uint8_t {
  subscribed,
  lost,
  run_started,
  run_ended,
  files_changed,
  usage,
  denial,
  question,
  journal,
  answer,
  last = answer,
};

// What a sandbox uses at one moment, and its limits.
struct UsageSample {
  std::uint64_t memory = 0;
  std::uint64_t disk = 0;
  std::uint64_t tasks = 0;
  std::uint64_t memory_limit = 0;
  std::uint64_t disk_limit = 0;
  std::uint64_t task_limit = 0;
  // How many CPUs it has kept busy since the last sample.
  double cpus = 0;
  double cpu_limit = 0;
  RECORD(UsageSample, memory, disk, tasks, memory_limit, disk_limit, task_limit, cpus, cpu_limit)
};

// Where an event comes from. This decides who may see it.
struct EventOrigin {
  std::string workspace_id;
  std::string owner;
  std::string source;
  // For a job, this is the job's id.
  std::string run_id;
  RECORD(EventOrigin, workspace_id, owner, source, run_id)
};

// Each type uses only the fields that it needs.
struct Event {
  EventType type = EventType::subscribed;
  // Milliseconds since 1970.
  std::int64_t time = 0;
  EventOrigin origin;
  // The kind of run, denial, question or journal entry.
  std::string kind;
  // The command, what was denied, the question, or the entry's summary.
  std::string text;
  // The plan's id, or the host, that a question or an answer is about.
  std::string subject_id;
  bool success = true;
  // How many files changed, how often something was denied, or how many events were lost.
  std::uint64_t count = 0;
  // The first few of the changed files.
  std::vector<std::string> paths;
  std::optional<UsageSample> usage;
  std::optional<Report> report;
  RECORD(Event, type, time, origin, kind, text, subject_id, success, count, paths, usage, report)
};

}  // namespace sandboxd
