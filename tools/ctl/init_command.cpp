#include <algorithm>

#include "cli/policy_options.h"
#include "cli/projects.h"
#include "tools/ctl/commands.h"

namespace sandboxd {

namespace {

struct InitOptions {
  bool remove = false;
  PolicyOptions policy;
  const CommandLine* command_line = nullptr;
};

Result<int> remove_project(const Locations& locations, const std::string& here) {
  const std::optional<Project> project = TRY(find_project(locations, here));
  if (!project)
    return fail(ErrorKind::not_found, here + " is in no project", "sandbox-ctl init makes it one");
  TRY(store_project(locations, project->folder, std::nullopt));
  print_note(project->folder +
             " is no project any more; this removes no workspace, which sandbox-ctl rm does");
  return 0;
}

Result<int> init_project(const Locations& locations, const InitOptions& options) {
  const std::string here = TRY(current_folder());
  const std::vector<std::string>& given = options.command_line->given();
  if (options.remove && given.size() > 1) return invalid("--remove takes no other option");
  if (options.remove) return remove_project(locations, here);

  const Policy policy = TRY(options.policy.resolve_for_project(locations, here));
  const WorkspaceInfo workspace = TRY(ask<WorkspaceInfo>(
      locations, CreateWorkspaceRequest{.source = here, .policy = policy, .is_for_project = true}));
  const std::optional<Project> before = TRY(find_project(locations, here));
  TRY(store_project(locations, here, given));
  print_note(cat("every sandbox-run in or below ", here, " now uses this workspace",
                 given.empty() ? "" : ", with " + join(given, " ")));
  std::vector<std::string> dropped;
  for (const std::string& option :
       before && before->folder == here ? before->options : std::vector<std::string>{}) {
    if (std::ranges::count(given, option) == 0) dropped.push_back(shell_word(option));
  }
  if (!dropped.empty())
    print_note(cat("this drops the earlier ", join(dropped, " "),
                   "; to keep an option, give it to init again, with all the others"));
  print(workspace.id + "\n");
  return 0;
}

}  // namespace

void add_init_command(Commands& commands) {
  auto& options = commands.options<InitOptions>();
  CommandLine& command = commands.add(
      "init", "Give this folder one lasting workspace, and set all options for its runs",
      init_project, options);
  options.command_line = &command;
  command.flag("--remove", options.remove, "Forget the project, and keep its workspace");
  options.policy.add_to(command);
}

}  // namespace sandboxd
