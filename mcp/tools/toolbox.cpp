#include "mcp/tools/toolbox.h"

#include <cmath>
#include <set>

#include "mcp/tools/plan_runs.h"

namespace sandboxd::mcp {
namespace {

// The daemon would refuse too, but could not name the tool.
void hold_to_role(Tool& tool, const KeyInfo& key) {
  Role needed = tool.read_only ? Role::viewer : Role::developer;
  if (tool.name == "apply_changes") needed = Role::admin;
  if (const auto allowed = check_role(key, needed, tool.name); !allowed)
    tool.handler = [error = allowed.error()](Call& /*call*/) { return fail(error); };
}

void measure(Tool& tool, Metrics& metrics) {
  tool.handler = [&metrics, name = tool.name, handler = std::move(tool.handler)](Call& call) {
    const Clock::time_point start = Clock::now();
    Result<ToolResult> result = handler(call);
    const std::optional<Error> error = result ? result->error : result.error();
    metrics.count_call(name, error ? type_name(error->kind) : "", Clock::now() - start);
    return result;
  };
}

Result<Tools> make_tools(const PythonLink& python, const ToolOptions& options) {
  DaemonLink& link = python.daemon();
  const std::vector<std::string>& toolsets = options.toolsets;
  Tools tools;
  const auto plans = std::make_shared<PlanRuns>(link);
  add_shell_tools(tools, plans);
  add_status_tools(tools, link, options.metrics);
  add_workspace_tools(tools, link);
  add_review_tools(tools, link, options);
  add_file_tools(tools, link);
  add_python_tools(tools, python, options.share_web_app);
  add_package_tool(tools, python, options);
  add_artifact_tools(tools, python);
  add_manim_tools(tools, python);
  add_web_tools(tools, python, options.share_web_app);
  add_analysis_tool(tools, link);
  add_plan_tools(tools, plans, options);
  for (Tool& tool : tools) {
    if (options.key) hold_to_role(tool, *options.key);
    if (options.metrics != nullptr) measure(tool, *options.metrics);
  }
  if (toolsets.empty()) return tools;

  std::set<std::string> known;
  for (const Tool& tool : tools) known.insert(tool.toolset);
  for (const std::string& name : toolsets) {
    if (!known.contains(name)) {
      return invalid(cat("there is no toolset '", name, "'"),
                     "the toolsets are " + join(known, ", "));
    }
  }
  std::erase_if(tools,
                [&](const Tool& tool) { return std::ranges::count(toolsets, tool.toolset) == 0; });
  return tools;
}

}  // namespace

Result<> equip(ServerDescription& server, const std::shared_ptr<Links>& links,
               const ToolOptions& options) {
  std::ranges::move(TRY(make_tools(links->python, options)), std::back_inserter(server.tools));
  if (!server.resources) server.resources = artifact_resources(links->python);
  server.kept_alive.push_back(links);
  return {};
}

Millis seconds_argument(const Json& arguments, const char* name, Millis fallback) {
  if (!arguments.contains(name)) return fallback;
  constexpr double kTenYears = 315e6;
  return Millis(static_cast<Millis::rep>(
      std::ceil(std::min(arguments[name].get<double>(), kTenYears) * 1000)));
}

Result<std::optional<Millis>> timeout_argument(const Json& arguments) {
  if (!arguments.contains("timeout")) return std::nullopt;
  const Millis timeout = seconds_argument(arguments, "timeout", {});
  if (timeout > Millis(0)) return timeout;
  return invalid("timeout: it must be longer than 0", "leave it out for the default");
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_./-").contains(letter);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  const bool has_controls = printable(text) != text;
  std::string word = has_controls ? "$'" : "'";
  for (const char letter : text) {
    if (letter == '\'') word += has_controls ? "\\" : "'\\'";
    if (letter == '\\' && has_controls) word += '\\';
    word += letter;
  }
  return printable(word) + "'";
}

std::size_t how_many_fit(const Json& list, std::size_t budget) {
  std::size_t count = 0;
  for (std::size_t size = 0;
       count < list.size() && (size += dump_json(list[count]).size() + 1) <= budget;)
    ++count;
  return count;
}

Parameter workspace_parameter() {
  return {
      .name = "workspace_id",
      .description = "The workspace to use. Leave it out for the default one, over the project.",
      .aliases = {"session_id"}};
}

}  // namespace sandboxd::mcp
