#include <unistd.h>

#include <csignal>
#include <set>

#include "base/path.h"
#include "base/version.h"
#include "mcp/protocol/stdio.h"
#include "mcp/server/confine.h"
#include "mcp/server/launcher.h"
#include "mcp/tools/toolbox.h"
#include "policy/policy_file.h"
#include "policy/project_folder.h"
#include "tools/cli/policy_options.h"
#include "tools/cli/program.h"
#include "wire/client.h"

namespace sandboxd::mcp {
namespace {

constexpr const char* kSummary =
    R"(An MCP server, on stdin and stdout, that gives an agent a sandbox to work in. These options are a
ceiling: no tool call can get past them.)";

constexpr const char* kExamples = R"(  sandbox-mcp --root ~/project
  sandbox-mcp --root ~/project --memory 4G --hide ~/project/.env)";

Result<std::vector<std::string>> resolve_roots(const std::vector<std::string>& given,
                                               const PathContext& paths) {
  if (given.empty()) {
    return can_be_project(paths.folder, paths.home) ? std::vector{paths.folder}
                                                    : std::vector<std::string>{};
  }
  std::vector<std::string> roots;
  for (const std::string& root : given) {
    roots.push_back(TRY(in_context(real_path(paths.resolve(root)), "--root")));
    TRY(in_context(Folder::open(roots.back()), "--root"));
  }
  return roots;
}

std::string instructions(const NarrowRequest& ceiling) {
  const std::vector<std::string>& roots = ceiling.roots;
  const bool has_project = !roots.empty() && can_be_project(roots.front(), ceiling.caller.home);
  const NetworkPolicy& network = ceiling.caller.policy.network;
  std::set<std::string> reachable;
  for (const HostRule& rule : network.allow)
    reachable.insert(rule.port == 0 ? rule.pattern : cat(rule.pattern, ':', rule.port));
  for (const std::uint16_t port : network.host_ports)
    reachable.insert(cat("the host's localhost:", port));
  return cat("Commands run in a Linux sandbox ",
             reachable.empty() ? "with no network"
                               : "that can reach only " + join(reachable, ", ").substr(0, kKiB),
             ". ",
             has_project ? cat("The project ", roots.front(),
                               " is there, copy-on-write: the sandbox "
                               "sees the user's latest edits, and the user's files change only "
                               "through apply_changes.")
                         : "It starts in an empty /project.");
}

Result<int> run(Arguments arguments) {
  CommandLine command_line("sandbox-mcp", kSummary, kExamples);
  std::vector<std::string> roots;
  std::optional<std::string> toolsets;
  PolicyOptions policy;
  command_line.values("--root", "DIR", roots,
                      "Where projects may come from; the first is the default [.]");
  command_line.value("--toolsets", "LIST", toolsets,
                     "Offer only these toolsets, separated by commas");
  std::optional<std::string> interpreter;
  command_line.value("--python", "PATH", interpreter,
                     "The interpreter of Python cells [a virtualenv's, or python3]");
  ToolOptions tool_options;
  command_line.flag("--allow-apply", tool_options.allow_apply,
                    "Let apply_changes write to the project without asking a person");
  command_line.flag("--require-approval", tool_options.require_approval,
                    "Execute a task plan only once a person has approved it");
  policy.add_to(command_line);
  if (!TRY(command_line.parse(std::move(arguments)))) return 0;

  const Locations locations = TRY(Locations::from_environment());
  const PathContext paths{TRY(current_folder()), locations.home};
  roots = TRY(resolve_roots(roots, paths));
  NarrowRequest ceiling{
      .caller = make_caller(TRY(policy.resolve(locations, paths.folder, roots)), locations),
      .roots = roots,
      .session = cat(getpid(), '-', unix_milliseconds())};
  const python::Settings python_settings = TRY(python::make_settings(
      interpreter, TRY(load_config(locations.config_file())), paths, ceiling.caller));

  best_effort(std::signal(SIGPIPE, SIG_IGN));
  const Launcher launcher = TRY(Launcher::start(locations, ceiling));
  DaemonLink link([&launcher] { return launcher.connect(); });
  const PythonLink python(link, python_settings);
  tool_options.has_network = ceiling.caller.policy.network.has_egress() ||
                             !ceiling.caller.policy.network.host_ports.empty();
  const std::string toolset_list = toolsets.value_or("");
  tool_options.toolsets = split(toolset_list, ',');
  const ServerDescription server{.name = "sandboxd",
                                 .version = std::string(kVersion),
                                 .instructions = instructions(ceiling),
                                 .tools = TRY(make_tools(python, tool_options)),
                                 .resources = artifact_resources(python)};
  TRY(in_context(confine_front(), "cannot confine itself"));
  serve_stdio(server);
}

}  // namespace
}  // namespace sandboxd::mcp

int main(int count, char** arguments) {
  return sandboxd::run_program("sandbox-mcp", count, arguments, sandboxd::mcp::run);
}
