#include <cmath>
#include <csignal>
#include <cstring>

#include "base/names.h"
#include "mcp/tools/job_result.h"
#include "mcp/tools/plan_runs.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

Result<ToolResult> shell_execute(DaemonLink& link, const Call& call,
                                 const std::string& usual_shell) {
  const Json& arguments = call.arguments;
  const bool background = arguments.value("background", false);
  const bool terminal = arguments.value("tty", false);
  RunRequest request{
      .command = shell_command(arguments["command"], arguments.value("working_directory", "")),
      .job = JobOptions{.wait = background ? kShortWait : kLongestWait,
                        .input = arguments.value("stdin", ""),
                        .keep_input_open = background || (terminal && !arguments.contains("stdin")),
                        .merge_output = arguments.value("merge_output", false),
                        .excerpt = kModelExcerpt}};
  if (arguments.value("shell", usual_shell) == "bash") request.command.arguments[0] = "bash";
  if (terminal) request.terminal = job_terminal();
  request.timeout = TRY(timeout_argument(arguments));
  if (!request.timeout && !background) request.timeout = kDefaultTimeout;
  if (request.command.arguments.back().size() > kLongestArgument) {
    return invalid("the command is longer than 128K", "send the long part as stdin");
  }
  request.workspace_id = TRY(link.workspace_of(call));
  return job_result(TRY(link.ask<JobState>(call, request)));
}

Result<int> signal_number(std::string name) {
  if (const auto number = parse_number<int>(name)) return *number;
  name = lowercase(name);
  if (name.starts_with("sig")) name.erase(0, 3);
  for (int number = 1; number < NSIG; ++number) {
    const char* known = sigabbrev_np(number);
    if (known != nullptr && lowercase(known) == name) return number;
  }
  return invalid(cat("there is no signal '", name.substr(0, 20), "'"),
                 "name one such as INT or TERM");
}

Result<ToolResult> list_jobs(DaemonLink& link, const Call& call) {
  ToolResult result{{{"jobs", Json::array()}}};
  for (const JobState& job :
       TRY(link.ask<JobList>(call, ListJobsRequest{link.named_workspace(call)})).jobs) {
    Json summary = job_summary(job);
    summary["command"] = to_valid_utf8(job.command);
    result.data["jobs"].push_back(std::move(summary));
  }
  const std::string wanted = link.named_workspace(call);
  for (const ClientFile& plan : TRY(link.ask<ClientFiles>(call, ReadClientFilesRequest{})).files) {
    if (plan.has_tag(kRunningTag) && plan.is_locked &&
        (wanted.empty() || wanted == plan.workspace_id))
      result.data["jobs"].push_back({{"job_id", plan.id},
                                     {"workspace_id", plan.workspace_id},
                                     {"status", "running"},
                                     {"command", "a task plan"}});
  }
  return result;
}

Result<ToolResult> manage_plan(PlanRuns& plans, const Call& call, const JobRequest& request) {
  switch (request.action) {
    case JobAction::output: return plan_result(TRY(plans.read(call, request.job_id)));
    case JobAction::wait: return plans.follow(call, request.job_id, request.wait);
    case JobAction::stop: return plans.cancel(call, request.job_id);
    default: return invalid("a plan takes no input and no signal", "'stop' cancels it");
  }
}

Result<ToolResult> manage_job(PlanRuns& plans, const Call& call) {
  DaemonLink& link = plans.link();
  const Json& arguments = call.arguments;
  const std::string action = arguments["action"];
  if (action == "list") return list_jobs(link, call);
  if (!arguments.contains("job_id"))
    return invalid(cat("'", action, "' needs a job_id"), "'list' shows them");
  JobRequest request{.job_id = arguments["job_id"],
                     .stdout_cursor = arguments.value("stdout_cursor", std::uint64_t{0}),
                     .stderr_cursor = arguments.value("stderr_cursor", std::uint64_t{0}),
                     .input = arguments.value("input", ""),
                     .close_input = arguments.value("close_input", false),
                     .excerpt = kModelExcerpt};
  Millis wait = kLongestWait;
  if (action == "output") {
    wait = {};
  } else if (action == "input" || action == "signal") {
    wait = kShortWait;
    request.action = action == "input" ? JobAction::input : JobAction::signal;
    const std::string signal = action == "signal" ? arguments.value("signal", "") : "";
    request.signal = TRY(signal_number(signal.empty() ? "TERM" : signal));
  } else {
    request.action = action == "wait" ? JobAction::wait : JobAction::stop;
  }
  request.wait = std::min<Millis>(seconds_argument(arguments, "timeout", wait), kLongestWait);
  if (is_random_id(request.job_id, "plan")) return manage_plan(plans, call, request);
  ToolResult result = job_result(TRY(link.ask<JobState>(call, request)));
  // Only 'wait' reports the command's failure as its own. Other actions succeed however it ended.
  if (request.action != JobAction::wait) result.error.reset();
  return result;
}

}  // namespace

void add_shell_tools(Tools& tools, const std::shared_ptr<PlanRuns>& plans,
                     const ToolOptions& options) {
  DaemonLink& link = plans->link();
  using enum ParameterType;
  // Models write `source` and `[[`, which sh lacks. An image may have no bash.
  const bool uses_bash =
      options.is_concise && !options.has_image && !programs_on_path("bash").empty();
  const std::string shell = uses_bash ? "bash" : "sh";
  tools.push_back({
      .name = "shell_execute",
      .toolset = "core",
      .description = cat(
          "Runs a command with ", uses_bash ? "bash" : "/bin/sh",
          " -c in a sandbox. The project is there at its own path",
          options.writes_to_host
              ? ". Some of the user's real files are writable, as the server's instructions say. "
              : cat(", copy-on-write: ",
                    options.applies_each_call
                        ? "its changes reach the real files when the call ends. "
                        : "the real files do not change. "),
          "Files and background processes last from call to call; the current folder and variables "
          "do not. A command that still runs after 45 s returns a job_id and carries on: follow it "
          "with manage_job."),
      .parameters = {{.name = "command",
                      .description = "The shell command.",
                      .required = true,
                      .aliases = {"script"}},
                     {"working_directory", string,
                      "Where to start; by default the project's top folder."},
                     {"timeout", number,
                      "Seconds until it is killed: 600 by default, none in the background."},
                     {"stdin", string, "Text for its standard input."},
                     {"merge_output", boolean, "Put stderr into stdout, in order."},
                     {"background", boolean, "Return a job_id at once, and keep stdin open."},
                     {"tty", boolean,
                      "Run it on a terminal. With background, for interactive programs."},
                     {"shell", string, shell + " by default.", false, {"sh", "bash"}},
                     workspace_parameter()},
      .aliases = {"execute_shell"},
      .handler = [&link, shell](Call& call) { return shell_execute(link, call, shell); },
  });
  tools.push_back({
      .name = "manage_job",
      .toolset = "core",
      .description = "Follows a command or a cell that was left running, or reads output that was "
                     "cut. 'output' "
                     "gives the next page, 'wait' waits for the end, 'input' types, 'signal' "
                     "signals, and 'stop' "
                     "kills it with all that it started, or interrupts a cell. Pass the cursors of "
                     "the last result to "
                     "get only what is new.",
      .parameters = {{"action",
                      string,
                      "What to do.",
                      true,
                      {"list", "output", "wait", "input", "signal", "stop"}},
                     {"job_id", string, "The job; needed for all but 'list'."},
                     {"stdout_cursor", integer, "Where to read stdout from; 0 by default."},
                     {"stderr_cursor", integer, "Where to read stderr from; 0 by default."},
                     {"input", string, "For 'input': the text, with its newline."},
                     {"close_input", boolean, "For 'input': end the input after it."},
                     {"signal", string, "For 'signal': a name or number; TERM by default."},
                     {"timeout", number,
                      "Seconds to wait for the job's end before answering; at most 45."},
                     workspace_parameter()},
      .handler = [plans](Call& call) { return manage_job(*plans, call); },
  });
}

}  // namespace sandboxd::mcp
