#include <unistd.h>

#include <csignal>

#include "base/path.h"
#include "cli/policy_options.h"
#include "cli/program.h"
#include "cli/secret_store.h"
#include "client/client.h"
#include "mcp/protocol/stdio.h"
#include "mcp/server/cluster_options.h"
#include "mcp/server/confine.h"
#include "mcp/server/team_server.h"
#include "policy/policy_file.h"
#include "policy/project_folder.h"

namespace sandboxd::mcp {
namespace {

constexpr const char* kSummary =
    R"(An MCP server, on stdin and stdout or over HTTP, that gives an agent a sandbox to work in. These
options are a ceiling: no tool call can get past them.)";

constexpr const char* kExamples = R"(  sandbox-mcp --root ~/project
  sandbox-mcp --root ~/project --memory 4G --hide ~/project/.env
  sandbox-mcp --root ~/project --http 8080)";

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

Result<> complete_e2b_settings(e2b::Settings& settings, const Policy& ceiling,
                               const ServerFactory& factory, const Locations& locations) {
  settings.limits = ceiling.limits;
  settings.has_network = ceiling.network.reaches_anything();
  settings.as_root = ceiling.image.as_root;
  settings.python = factory.python;
  const Images images = TRY(call<Images>(TRY(connect_to_daemon(locations)), ImageRequest{}));
  for (const std::string& name : settings.templates) {
    if (std::ranges::count(images.all, name, &ImageInfo::name) == 0)
      return invalid(cat("--e2b-template: there is no image '", name, "'"),
                     "sandbox-ctl rootfs list shows them, and rootfs pull fetches one");
  }
  return {};
}

Result<int> run(Arguments arguments) {
  CommandLine command_line("sandbox-mcp", kSummary, kExamples);
  std::vector<std::string> roots;
  std::optional<std::string> toolsets;
  PolicyOptions policy;
  command_line.topic("Projects and tools");
  command_line.values("--root", "DIR", roots,
                      "Where projects may come from; the first is the default [.]");
  command_line.value("--toolsets", "LIST", toolsets,
                     "Offer only these toolsets, separated by commas");
  std::optional<std::string> interpreter;
  command_line.value("--python", "PATH", interpreter,
                     "The interpreter of Python cells [a virtualenv's, or python3]");
  ToolOptions tools;
  command_line.flag("--allow-apply", tools.allow_apply,
                    "Let apply_changes write to the project without asking a person");
  command_line.flag("--apply", tools.applies_each_call,
                    "Apply each call's changes as it ends; sandbox-ctl undo takes them back");
  command_line.flag("--require-approval", tools.require_approval,
                    "Execute a task plan only once a person has approved it");
  command_line.flag("--concise", tools.is_concise,
                    "List fewer tools, keep results short, and run commands with bash");
  HttpOptions http;
  http.add_to(command_line);
  ClusterOptions cluster;
  cluster.add_to(command_line);
  policy.add_to(command_line);
  if (!TRY(command_line.parse(std::move(arguments)))) return 0;

  const Locations locations = TRY(Locations::from_environment());
  const PathContext paths{TRY(current_folder()), locations.home};
  const std::string first_root = roots.empty() ? "" : paths.resolve(roots.front());
  roots = TRY(resolve_roots(roots, paths));
  NarrowRequest ceiling{
      .caller = make_caller(TRY(policy.resolve(locations, paths.folder, roots)), locations),
      .roots = roots,
      .session = cat(getpid(), '-', unix_milliseconds()),
      .needs_key = http.needs_key(),
      .remedies = tool_remedies(),
      .images = http.templates()};
  if (!first_root.empty())
    ceiling.caller.entered_as = first_root == roots.front() ? "" : first_root;
  TRY(cluster.add_to(ceiling, http.is_given(), paths));
  // A team's server may be meant to have none.
  tools.lacks_project =
      !ceiling.needs_key && (roots.empty() || !can_be_project(roots.front(), locations.home));
  if (ceiling.needs_key && !ceiling.caller.policy.publish.empty())
    return invalid("--publish would open a port that asks for no key", "use start_web_app");
  TRY(check_secrets_are_found(ceiling.caller.policy.network));
  if (ceiling.needs_key && !ceiling.caller.policy.home.empty())
    return invalid("--home would let every key read what the others keep there", "leave it out");
  if (ceiling.needs_key && tools.applies_each_call)
    return invalid("--apply would let every key write to the project",
                   "leave it out, and give the role admin to keys that may apply");
  tools.allow_apply = tools.allow_apply || tools.applies_each_call;
  python::Settings python_settings = TRY(python::make_settings(
      interpreter, TRY(load_config(locations.config_file())), paths, ceiling.caller));
  Metrics metrics;
  tools.metrics = &metrics;
  tools.follow(ceiling.caller.policy);
  const std::string toolset_list = toolsets.value_or("");
  for (const std::string_view name : split(toolset_list, ',')) tools.toolsets.emplace_back(name);

  best_effort(std::signal(SIGPIPE, SIG_IGN));
  // Start the launcher before the listeners are opened, so that it inherits none of them.
  const ServerFactory factory{TRY(Launcher::start(locations, ceiling)), std::move(python_settings),
                              tools, instructions_for(ceiling, tools)};
  const auto links = std::make_shared<Links>([&factory] { return factory.launcher.connect(); },
                                             DaemonLink::Sharing{}, factory.python);
  // With --http, this server is built only to validate the options.
  const ServerDescription server = TRY(factory.server_for(links, factory.tools));
  auto node = TRY(cluster.open(paths, locations));
  if (auto site = TRY(http.open())) {
    if (site->e2b)
      TRY(complete_e2b_settings(*site->e2b, ceiling.caller.policy, factory, locations));
    return serve_team(factory, std::move(*site), std::move(node), locations);
  }
  TRY(confine_front());
  serve_stdio(server);
}

}  // namespace
}  // namespace sandboxd::mcp

int main(int count, char** arguments) {
  return sandboxd::run_program("sandbox-mcp", count, arguments, sandboxd::mcp::run);
}
