#include "cli/program.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

constexpr const char* kExamples = R"(  sandbox-ctl doctor
  sandbox-ctl init --allow-packages
  sandbox-ctl diff --stat
  sandbox-ctl apply src ':!*.snap'
  sandbox-ctl undo
  sandbox-ctl create ~/project --name try
  sandbox-ctl config set memory 4G
  sandbox-ctl stop)";

Result<int> run(Arguments arguments) {
  CommandLine command_line("sandbox-ctl",
                           "Manages workspaces, and checks, configures and controls sandboxd.",
                           kExamples);
  Commands commands(command_line);
  command_line.topic("Review and apply");
  add_review_commands(commands);
  add_update_commands(commands);
  add_ui_command(commands);
  command_line.topic("Workspaces");
  add_init_command(commands);
  add_list_command(commands);
  add_workspace_commands(commands);
  add_copy_command(commands);
  add_repl_command(commands);
  add_analyze_command(commands);
  command_line.topic("What waits for you");
  add_question_commands(commands);
  add_plan_commands(commands);
  command_line.topic("What is stored");
  add_secret_commands(commands);
  add_home_commands(commands);
  add_rootfs_commands(commands);
  add_key_commands(commands);
  add_config_commands(commands);
  command_line.topic("The daemon");
  add_doctor_command(commands);
  add_daemon_commands(commands);
  add_history_command(commands);
  add_events_command(commands);
  if (!TRY(command_line.parse(std::move(arguments)))) return 0;
  return commands.run_chosen();
}

}  // namespace

}  // namespace sandboxd

int main(int count, char** arguments) {
  return sandboxd::run_program("sandbox-ctl", count, arguments, sandboxd::run);
}
