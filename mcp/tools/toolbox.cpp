#include "mcp/tools/toolbox.h"

#include <set>

#include "mcp/tools/plan_runs.h"

namespace sandboxd::mcp {
namespace {

// The daemon enforces roles too, but its error could not name the tool.
void enforce_role(Tool& tool, const KeyInfo& key) {
  Role needed = tool.read_only ? Role::viewer : Role::developer;
  if (tool.is_for_admins) needed = Role::admin;
  if (const auto allowed = check_role(key, needed, tool.name); !allowed)
    tool.handler = [error = allowed.error()](Call& /*call*/) { return fail(error); };
}

// Whether a call can run the model's code, or write where the model says. Unless a new tool is
// read-only or listed here, it is assumed to.
bool acts_in_sandbox(const Tool& tool) {
  constexpr std::array<std::string_view, 6> kBookkeeping{
      "apply_changes",   "cleanup_workspace", "create_sandbox_workspace",
      "manage_snapshot", "create_task_plan",  "update_task_plan"};
  return !tool.read_only && std::ranges::count(kBookkeeping, tool.name) == 0;
}

void advise_on_project(Tool& tool, const DaemonLink& link) {
  tool.handler = [&link, handler = std::move(tool.handler)](Call& call) {
    Result<ToolResult> outcome = handler(call);
    if (!link.named_workspace(call).empty()) return outcome;
    ToolResult result = outcome ? std::move(*outcome) : ToolResult{.error = outcome.error()};
    result.data["warnings"].push_back(kNoProjectAdvice);
    return Result<ToolResult>(std::move(result));
  };
}

void measure(Tool& tool, Metrics& metrics) {
  tool.handler = [&metrics, name = tool.name, handler = std::move(tool.handler)](Call& call) {
    const Clock::time_point start = Clock::now();
    // A call that waits for consent is not counted: its result is dropped and the client repeats
    // it.
    bool is_pending = false;
    const auto ask = call.ask_person;
    call.ask_person = [&](const Question& question) {
      const Consent consent = ask(question);
      is_pending = consent == Consent::pending;
      return consent;
    };
    Result<ToolResult> result = handler(call);
    call.ask_person = ask;
    if (is_pending) return result;
    const std::optional<Error> error = result ? result->error : result.error();
    metrics.count_call(name, error ? type_name(error->kind) : "", Clock::now() - start);
    return result;
  };
}

void prepare_for_acting(Tool& tool, DaemonLink& link, const ToolOptions& options) {
  // Clients use these hints to decide which calls need the user's confirmation.
  tool.destructive = tool.destructive || options.writes_to_host || options.applies_each_call;
  tool.open_world = options.has_network && tool.name != "manage_changes";
  if (options.applies_each_call) apply_after_each_call(tool, link);
  // A plan asks a question of its own, and only an admin may open the operator's network further.
  if (options.asks_about_hosts && tool.name != "execute_task_plan" &&
      (!options.key || options.key->role == Role::admin))
    ask_about_hosts(tool, link);
}

Result<Tools> make_tools(const PythonLink& python, const ToolOptions& options) {
  DaemonLink& link = python.daemon();
  const std::vector<std::string>& toolsets = options.toolsets;
  Tools tools;
  const auto plans = std::make_shared<PlanRuns>(link);
  add_shell_tools(tools, plans, options);
  add_status_tools(tools, link, options.metrics);
  add_workspace_tools(tools, link);
  add_review_tools(tools, link, options);
  add_file_tools(tools, link);
  add_python_tools(tools, python, options);
  add_package_tool(tools, python, options);
  add_artifact_tools(tools, python);
  add_manim_tools(tools, python);
  add_web_tools(tools, python, options.share_web_app);
  add_analysis_tool(tools, link);
  add_plan_tools(tools, plans, options);
  for (Tool& tool : tools) {
    if (acts_in_sandbox(tool)) prepare_for_acting(tool, link, options);
    if (options.lacks_project) advise_on_project(tool, link);
    if (options.key) enforce_role(tool, *options.key);
    if (options.metrics != nullptr) measure(tool, *options.metrics);
  }
  if (options.is_concise) make_concise(tools, link, options);
  if (toolsets.empty()) return tools;

  std::set<std::string> known;
  for (const Tool& tool : tools) known.insert(tool.toolset);
  for (const std::string& name : toolsets) {
    if (!known.contains(name)) {
      return invalid(cat("there is no toolset '", name, "'"),
                     "the toolsets are " + join(known, ", "));
    }
  }
  std::erase_if(tools, [&](const Tool& tool) { return !options.offers(tool.toolset); });
  return tools;
}

}  // namespace

Result<> add_tools_and_resources(ServerDescription& server, const std::shared_ptr<Links>& links,
                                 const ToolOptions& options) {
  std::ranges::move(TRY(make_tools(links->python, options)), std::back_inserter(server.tools));
  if (!server.resources) server.resources = artifact_resources(links->python);
  server.kept_alive.push_back(links);
  return {};
}

}  // namespace sandboxd::mcp
