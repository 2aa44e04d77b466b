#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/program.h"
#include "client/events.h"
#include "client/workspace_json.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct EventsOptions {
  bool json = false;
  std::optional<std::string> workspace;
};

std::string details_of(const Event& event) {
  std::string text = event.text.substr(0, 200);
  switch (event.type) {
    case EventType::subscribed: return "waiting for events; Ctrl-C ends this";
    case EventType::lost: return count_of(event.count, "event") + " came too fast to be read";
    case EventType::run_ended:
      return cat("status ", event.report.value_or(Report{}).exit_status(), ": ", text);
    case EventType::files_changed:
      return cat(count_of(event.count, "path"), ": ", join(event.paths, ", ").substr(0, 200));
    case EventType::usage: {
      const UsageSample usage = event.usage.value_or(UsageSample{});
      return cat("memory ", format_size(usage.memory), ", disk ", format_size(usage.disk), ", ",
                 count_of(usage.tasks, "task"));
    }
    case EventType::denial:
    case EventType::journal: return cat(event.kind, ": ", text);
    case EventType::answer: return cat(event.success ? "allowed " : "denied ", event.subject_id);
    case EventType::run_started:
    case EventType::question: break;
  }
  return text;
}

std::string line_of(const Event& event) {
  const std::string& workspace = event.origin.workspace_id;
  return printable(cat(format_time(event.time), "  ", workspace.empty() ? "-" : workspace, "  ",
                       name_of(event.type), "  ", details_of(event)));
}

Result<int> follow(const Locations& locations, const EventsOptions& options) {
  const auto print_event = [&](const Event& event) {
    return write_all(STDOUT_FILENO,
                     (options.json ? dump_json(public_json(event)) : line_of(event)) + '\n');
  };
  TRY(follow_events(TRY(connect_to_daemon(locations)), {options.workspace.value_or("")},
                    print_event));
  return 0;
}

}  // namespace

void add_events_command(Commands& commands) {
  auto& options = commands.options<EventsOptions>();
  CommandLine& command =
      commands.add("events", "Print what happens in sandboxes, as it happens", follow, options);
  command.value("ID", "", options.workspace, "Only this workspace's events");
  command.flag("--json", options.json, "Print each event as a line of JSON");
}

}  // namespace sandboxd
