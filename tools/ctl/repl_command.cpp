#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "base/path.h"
#include "cli/policy_options.h"
#include "cli/program.h"
#include "cli/secret_store.h"
#include "mcp/python/kernel.h"
#include "policy/project_folder.h"
#include "tools/attach/attached_run.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {
namespace {

struct ReplOptions {
  std::optional<std::string> workspace;
  std::optional<std::string> python;
  PolicyOptions policy;
};

// It creates a live one if there is none here.
Result<std::string> workspace_for_repl(const Locations& locations, const ReplOptions& options,
                                       const std::optional<Project>& project,
                                       const Caller& caller) {
  const WorkspaceChoice choice = TRY(WorkspaceChoice::load(locations));
  if (options.workspace) return choice.named(*options.workspace);
  const std::string& folder = project ? project->folder : choice.current_folder();
  const std::string source = can_be_project(folder, caller.home) ? folder : "";
  if (auto usual = project || source.empty() ? invalid("it is not by folder")
                                             : choice.named_or_usual(std::nullopt))
    return usual;

  WorkspaceInfo chosen;
  for (const WorkspaceInfo& workspace : choice.all()) {
    if (source.empty() && workspace.owner == kLocalOwner && workspace.source.empty() &&
        workspace.last_used > chosen.last_used)
      chosen = workspace;
  }
  if (chosen.id.empty())
    chosen = TRY(ask<WorkspaceInfo>(locations,
                                    CreateWorkspaceRequest{.source = source,
                                                           .live = true,
                                                           .policy = caller.policy,
                                                           .is_for_project = project.has_value()}));
  print_note("in workspace " + chosen.id);
  return chosen.id;
}

Result<> check_is_stopped(const Fd& daemon, const std::string& id) {
  for (const WorkspaceInfo& workspace : TRY(call<Status>(daemon, StatusRequest{})).workspaces) {
    if (workspace.id == id && workspace.running)
      return fail(ErrorKind::conflict, id + " is running, and would keep the policy that it has",
                  "leave those options out, or run sandbox-ctl stop " + id);
  }
  return {};
}

Result<JobState> call_kernel(const Fd& daemon, const CallRequest& request) {
  JobState job = TRY(call<JobState>(daemon, request));
  if (!job.report) print_note("waiting for the cell that is running");
  while (!job.report)
    job = TRY(call<JobState>(daemon, JobRequest{.job_id = job.job_id,
                                                .action = JobAction::wait,
                                                .wait = std::chrono::hours(1)}));
  return job;
}

Result<Command> prepare_console(const Fd& daemon, const CallRequest& request) {
  JobState job = TRY(call_kernel(daemon, request));
  // Retry once, because a console can notice that its kernel has ended before the daemon does.
  if (python::kernel_ended_before_call(job)) job = TRY(call_kernel(daemon, request));
  if (!job.call || job.call->answers.empty()) {
    for (const std::string_view line : split(job.output.standard_error.head, '\n'))
      print_note(line);
    return fail(ErrorKind::execution, "the kernel ended: " + python::why_it_ended(*job.report),
                "try again, or choose another interpreter with --python");
  }
  const Json answer = TRY(parse_json(job.call->answers.front()));
  Command command = TRY(python::console_command(answer, false));
  for (const Json& warning : answer.value("warnings", Json::array())) {
    if (warning.is_string()) print_note(warning.get<std::string>());
  }
  return command;
}

Result<int> repl(const Locations& locations, const ReplOptions& options) {
  const std::string folder = TRY(current_folder());
  const std::optional<Project> project =
      TRY(options.workspace
              ? project_of_workspace(
                    locations,
                    TRY(TRY(WorkspaceChoice::load(locations)).quietly_named(*options.workspace)))
              : find_project(locations, folder));
  Policy policy = TRY(options.policy.resolve_in(project, locations, folder));
  TRY(check_secrets_are_found(policy.network));
  const bool has_policy_options =
      policy != TRY(PolicyOptions().resolve_in(project, locations, folder));
  // The project's other commands can then share the sandbox.
  policy.network.can_widen = project.has_value();
  if (project && !has_policy_options) policy.publish.clear();
  Caller caller = make_caller(policy, locations);
  const python::Settings settings = TRY(python::make_settings(
      options.python, TRY(load_config(locations.config_file())), {folder, locations.home}, caller));
  const Fd daemon = TRY(connect_to_daemon(locations));
  const CallRequest prepare{
      .workspace_id = TRY(workspace_for_repl(locations, options, project, caller)),
      .service = python::kKernelService,
      .start = python::service_start(settings, python::Role::kernel),
      .caller = caller,
      .header = R"({"operation":"console_service.prepare"})",
      .wait = std::chrono::seconds(2)};
  if (has_policy_options) TRY(check_is_stopped(daemon, prepare.workspace_id));
  while (true) {
    const RunRequest console{.workspace_id = prepare.workspace_id,
                             .caller = caller,
                             .command = TRY(prepare_console(daemon, prepare)),
                             .joins_running = true};
    const Report report = TRY(run_attached(daemon, console, false)).report;
    if (!report.reason.empty()) print_note(report.reason);
    if (report.exit_status() != python::kKernelEnded || isatty(STDIN_FILENO) == 0)
      return report.exit_status();
  }
}

}  // namespace

void add_repl_command(Commands& commands) {
  auto& options = commands.options<ReplOptions>();
  CommandLine& command = commands.add(
      "repl", "Open a Python shell in a workspace, with the variables of its cells", repl, options);
  command.value("ID", "", options.workspace,
                "The workspace; by default this folder's latest, or a new one");
  command.value("--python", "PATH", options.python, "The interpreter, if no kernel is running");
  options.policy.add_to(command);
}

}  // namespace sandboxd
