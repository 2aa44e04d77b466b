#include "daemon/runs/run_recorder.h"

#include "telemetry/audit.h"

namespace sandboxd {

RunRecorder::RunRecorder(const Connection& connection, EventOrigin origin, Run run)
    : daemon_(connection.daemon),
      origin_(std::move(origin)),
      run_(std::move(run)),
      actor_(connection.access.owner()) {
  origin_.run_id = Job::new_id(run_.kind != "run");
  run_.command.resize(std::min(run_.command.size(), kLongestSummary));
}

RunRecorder::RunRecorder(const Connection& connection, std::shared_ptr<Workspace> workspace,
                         Run run)
    : RunRecorder(connection, workspace->state().origin(), std::move(run)) {
  workspace_ = std::move(workspace);
  if (run_.entry_type == "command" || run_.entry_type == "code")
    workspace_->state().note_command(run_.command);
}

RunRecorder::RunRecorder(const Connection& connection, const std::string& project, Run run)
    : RunRecorder(connection, EventOrigin{.owner = connection.access.owner(), .source = project},
                  std::move(run)) {}

void RunRecorder::announce_start() const {
  EventBus& events = daemon_.telemetry.events;
  if (events.has_subscribers())
    events.publish({.type = EventType::run_started,
                    .origin = origin_,
                    .kind = run_.kind,
                    .text = run_.command});
}

void RunRecorder::announce_end(const Report& report) const {
  EventBus& events = daemon_.telemetry.events;
  if (!events.has_subscribers()) return;
  // A first run has become a workspace by now, if it changed anything.
  const auto workspace =
      workspace_ ? workspace_ : daemon_.workspaces.table.find(report.workspace_id);
  EventOrigin origin = origin_;
  if (workspace) origin.workspace_id = workspace->id();
  for (const DeniedSyscall& call : report.denied_syscalls)
    events.publish({.type = EventType::denial,
                    .origin = origin,
                    .kind = "syscall",
                    .text = call.name,
                    .count = call.count});
  events.publish({.type = EventType::run_ended,
                  .origin = origin,
                  .kind = run_.kind,
                  .text = run_.command,
                  .report = report});
  if (workspace) daemon_.workspaces.changes.after_command(workspace, file_time_at_start_);
}

void RunRecorder::record_end(const Report& report) const {
  if (!run_.entry_type.empty()) {
    std::vector<JournalEntry> entries = command_entries(run_.command, report);
    entries.front().type = run_.entry_type;
    for (JournalEntry& entry : entries) {
      if (workspace_) {
        workspace_->state().journal(std::move(entry), actor_);
      } else {
        entry.workspace_id = report.workspace_id;
        entry.source = origin_.source;
        daemon_.store.journal.record(actor_, std::move(entry));
      }
    }
  }
  announce_end(report);
}

}  // namespace sandboxd
