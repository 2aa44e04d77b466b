#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/path.h"
#include "cli/policy_options.h"
#include "cli/program.h"
#include "cli/secret_store.h"
#include "client/client.h"
#include "client/report_json.h"
#include "ipc/daemon_socket.h"
#include "policy/project_folder.h"
#include "tools/attach/apply_report.h"
#include "tools/attach/attached_run.h"
#include "tools/run/agent.h"

namespace sandboxd {
namespace {

constexpr const char* kSummary =
    R"(Runs a command in a sandbox, by default with no network. The current folder appears at its
own path, copy-on-write, and changes to it are kept as a workspace.
The exit status is the command's own, or 128+signal, 124 for a timeout, 125 for a
failure of ours, 126 if it cannot be executed, and 127 if it was not found.)";

constexpr const char* kExamples = R"(  sandbox-run make && sandbox-run --continue ./app
  sandbox-run --agent codex
  sandbox-run --agent claude -- -p 'Fix the failing test'
  sandbox-run --secret GITHUB_TOKEN@api.github.com -- gh pr list
  sandbox-run --apply npx prettier --write .
  sandbox-run --memory 256M --timeout 30s -- python3 untrusted.py
  sandbox-run --allow-packages --publish 3000 -- sh -c 'npm ci && npm start'
  sandbox-run --write --hide .env --ro ~/data:/data -- ./build.sh)";

struct Options {
  PolicyOptions policy;
  std::optional<std::string> agent;
  bool discard = false;
  bool write = false;
  bool apply = false;
  bool continue_latest = false;
  std::optional<std::string> workspace;
  std::optional<std::string> project;
  bool fresh = false;
  bool quiet = false;
  std::optional<std::string> folder;
  std::optional<std::string> report_file;
  Arguments command;
};

// False if there is nothing to run.
Result<bool> parse(Arguments arguments, Options& options) {
  CommandLine command_line("sandbox-run", kSummary, kExamples);
  command_line.topic("What to run");
  command_line.value("--agent", "NAME", options.agent,
                     "Run claude, codex, gemini or opencode; COMMAND is its arguments");
  command_line.value("-C", "DIR", options.folder, "Start in this folder of the sandbox");
  command_line.topic("The project and its changes");
  command_line.flag("--discard", options.discard, "Drop the changes to the current folder");
  command_line.flag("--write", options.write, "Write straight to the current folder");
  command_line.flag("--apply", options.apply, "Apply the changes if the command succeeds");
  command_line.value("--workspace", "ID", options.workspace, "Run in an existing workspace");
  command_line.flag("--continue", options.continue_latest, "Run in this folder's latest workspace");
  command_line.value("--project", "DIR", options.project,
                     "The copy-on-write folder, at or above this one");
  command_line.flag("--fresh", options.fresh, "Ignore what sandbox-ctl init set up");
  options.policy.add_to(command_line);
  command_line.topic("Other");
  command_line.value("--report", "FILE", options.report_file, "Write the report as JSON");
  command_line.flag("-q,--quiet", options.quiet, "Print no notes");
  command_line.command(options.command);
  Result<bool> parsed = command_line.parse(std::move(arguments));
  if (!parsed && options.agent && parsed.error().message.starts_with("unknown option"))
    parsed.error().remedy += "; the agent's own arguments go after --";
  if (!TRY(std::move(parsed))) return false;
  if (options.agent) options.policy.use_agent(*options.agent);
  if (options.command.empty() && !options.agent)
    return invalid("there is no command to run", "see sandbox-run --help");
  if (std::ranges::count(std::array{options.discard, options.write, options.apply}, true) > 1)
    return invalid("--discard, --write and --apply exclude each other");
  if (std::ranges::count(std::array{options.discard || options.write, options.continue_latest,
                                    options.workspace.has_value()},
                         true) > 1) {
    return invalid("--workspace and --continue exclude each other, and --discard and --write");
  }
  if (options.workspace == "") return invalid("--workspace: the id is empty");
  return true;
}

Result<std::string> folder_of_project(const std::string& given, const std::string& here,
                                      const Locations& locations) {
  if (given.empty()) return invalid("--project: the path is empty");
  std::string folder =
      TRY(in_context(real_path(PathContext::in(here, locations).resolve(given)), "--project"));
  if (!is_within(here, folder))
    return invalid(cat("--project: ", folder, " is not this folder or one above it"),
                   "cd there first");
  if (!can_be_project(folder, locations.home))
    return invalid(cat("--project: ", folder, " would show the home folder"),
                   "give a folder within it");
  return folder;
}

// The command still starts in the current folder.
Result<> move_project_up(RunRequest& request, const std::string& top) {
  if (top == request.project) return {};
  if (!request.command.folder.starts_with('~'))
    request.command.folder = absolute_path(request.command.folder, request.project);
  request.project = top;
  request.project_id = id_of(TRY(stat_of(TRY(open_file(top, O_PATH)).get())));
  return {};
}

Result<RunRequest> make_request(const Options& options, const Locations& locations) {
  const std::string here = TRY(current_folder());
  std::string top =
      options.project ? TRY(folder_of_project(*options.project, here, locations)) : here;
  const auto found = find_project(locations, top);
  const std::optional<Project> project = options.fresh ? std::nullopt : TRY(found);
  if (project && !options.project) top = project->folder;

  const auto owner = options.workspace && !options.fresh
                         ? TRY(project_of_workspace(locations, *options.workspace))
                         : std::nullopt;
  Policy policy = TRY(options.policy.resolve_in(owner ? owner : project, locations, here));
  TRY(check_secrets_are_found(policy.network));
  const Arguments command =
      options.agent ? TRY(agent_command(policy, options.command)) : options.command;
  RunRequest request = TRY(request_from_here(make_caller(std::move(policy), locations), command));
  request.workspace_id = options.workspace.value_or("");
  request.continue_latest = options.continue_latest;
  // An agent gets a lasting workspace even where nobody has run sandbox-ctl init.
  const bool lasts = project ? project->folder == top
                             : options.agent && !options.fresh && !options.continue_latest;
  request.is_for_project = lasts && !options.workspace && !options.discard && !options.write;
  request.is_fresh = options.fresh && (!found || *found);
  request.command.folder = options.folder.value_or("");
  TRY(move_project_up(request, top));
  if (options.discard) request.changes = ChangeMode::discard;
  if (options.write) request.changes = ChangeMode::write;
  return request;
}

// A project's workspace may hold changes that nobody has reviewed, and --apply would write those
// too.
Result<> check_nothing_waits(const Fd& daemon, const RunRequest& run) {
  const Policy& policy = run.caller.policy;
  const std::string id =
      TRY(call<WorkspaceInfo>(daemon,
                              CreateWorkspaceRequest{
                                  .source = run.project, .policy = policy, .is_for_project = true}))
          .id;
  std::vector<std::string> waiting;
  for (const Change& change :
       TRY(call<Changes>(daemon, ChangesRequest{.workspace_id = id, .policy = policy})).listed) {
    if (!change.is_protected) waiting.push_back(change.path);
  }
  if (waiting.empty()) return {};
  return fail(ErrorKind::conflict,
              "--apply would also write the earlier changes to " + first_few(waiting),
              "apply or revert those first, or add --continue to write them too");
}

// Applies the changes. A workspace that this run created is then removed, unless some of its
// changes were not applied or another command has used it.
Result<> apply_changes(const Fd& daemon, const Options& options, bool in_image, Report& report) {
  const ApplyRequest request{.workspace_id = report.workspace_id, .is_last = !report.kept.empty()};
  TRY(send_request(daemon, request));
  const Applied applied = TRY(await_reply<Applied>(daemon, [&](const std::string& text) {
    if (!options.quiet) print_note(text);
  }));
  TRY(report_applied(request, applied, options.quiet));
  if (in_image && !report.kept.empty() && !options.quiet)
    print_note(cat("kept ", report.workspace_id,
                   " for its changes to the image; go on with sandbox-run --continue"));
  if (std::exchange(report.kept, {}).empty() || in_image || !applied.skipped.empty() ||
      applied.ignored_files > 0 || applied.git_changed || !applied.warnings.empty())
    return {};
  const auto removed = call<Removed>(daemon, RemoveWorkspaceRequest{report.workspace_id, true});
  if (!removed && removed.error().kind != ErrorKind::conflict) return fail(removed.error());
  if (removed) report.workspace_id.clear();
  return {};
}

Result<int> run(Arguments arguments) {
  const auto found = Locations::from_environment();
  // Connect first, so that the daemon prepares while we parse the options.
  auto early = found ? connect_to_running_daemon(*found) : fail(found.error());
  Options options;
  if (!TRY(parse(std::move(arguments), options))) return 0;
  const Locations locations = TRY(found);
  RunRequest request = TRY(make_request(options, locations));
  // Open the report before the run: a bad path should fail early, and the workload must not be able
  // to redirect it.
  Fd report_file;
  if (options.report_file) {
    report_file = TRY(in_context(
        open_file(*options.report_file, O_WRONLY | O_CREAT | O_TRUNC, 0666), "--report"));
  }
  const Fd daemon = early ? std::move(*early) : TRY(connect_to_daemon(locations));
  if (options.apply && request.is_for_project && !options.continue_latest)
    TRY(check_nothing_waits(daemon, request));
  const bool in_image = !request.caller.policy.image.rootfs.empty();
  const std::optional<Policy> agents_policy =
      options.agent ? std::optional(request.caller.policy) : std::nullopt;
  FinishedRun finished = TRY(run_attached(daemon, std::move(request), options.quiet));
  Report& report = finished.report;
  if (!options.quiet)
    std::ranges::for_each(finished.unprinted, [](const std::string& text) { print_note(text); });
  const bool applies = options.apply && report.exit_status() == 0 && !report.workspace_id.empty();
  const Result<> applied = applies ? apply_changes(daemon, options, in_image, report) : Result<>();
  for (const std::string& line : {report.kept, report.reason, report.hint}) {
    if (!options.quiet && !line.empty()) print_note(line);
  }
  if (agents_policy && !options.quiet && report.exit_code == 1) print_missing_key(*agents_policy);
  if (agents_policy && !options.quiet && !applies && report.kept.empty() &&
      !report.workspace_id.empty()) {
    if (const auto shown = print_agents_changes(daemon, report.workspace_id, *agents_policy);
        !shown)
      print_note(shown.error().describe());
  }
  if (report_file) {
    TRY(in_context(write_all(report_file.get(), dump_json(public_json(report), 2) + "\n"),
                   "--report"));
  }
  if (report.keep_failure) return fail(*report.keep_failure);
  TRY(applied);
  finished.pass_interrupt_on();
  return report.exit_status();
}

}  // namespace
}  // namespace sandboxd

int main(int count, char** arguments) {
  return sandboxd::run_program("sandbox-run", count, arguments, sandboxd::run);
}
