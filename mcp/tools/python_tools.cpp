#include "mcp/tools/job_result.h"
#include "mcp/tools/python_link.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

Parameter language_parameter() {
  return {"language",
          ParameterType::string,
          "Python by default. Each language has its own variables.",
          false,
          {python::kKernelService, python::kJavaScriptService}};
}

bool is_javascript(const Call& call) {
  return call.arguments.value("language", "") == python::kJavaScriptService;
}

Result<ToolResult> run_cell(const PythonLink& python, const Call& call, std::string operation_name,
                            Json arguments = Json::object()) {
  const Json& given = call.arguments;
  const bool interactive = given.value("interactive", false);
  if (interactive) arguments["has_input"] = true;
  return python.in_kernel(call, {std::move(operation_name),
                                 std::move(arguments),
                                 {.service = given.value("language", ""),
                                  .source = given["code"],
                                  .timeout = TRY(timeout_argument(given)),
                                  .wait = interactive ? kShortWait : kLongestWait,
                                  .keep_input_open = interactive,
                                  .tracks_files = given.value("track_artifacts", true)}});
}

Result<ToolResult> execute(const PythonLink& python, const Call& call, const ToolOptions& options) {
  if (is_javascript(call)) {
    if (call.arguments.contains("web_app_type") || call.arguments.value("interactive", false))
      return invalid("interactive and web_app_type are for Python",
                     "use shell_execute or start_web_app");
    return run_cell(python, call, "javascript.execute", {{"is_concise", options.is_concise}});
  }
  if (!call.arguments.contains("web_app_type"))
    return run_cell(python, call, "cells.execute", {{"is_concise", options.is_concise}});
  if (!options.offers("web"))
    return fail(ErrorKind::security, "this server offers no web apps",
                "the user can add web to its --toolsets");
  ToolResult result =
      TRY(serve_code(python, call, call.arguments["web_app_type"], options.share_web_app));
  if (result.data.contains("url")) result.data["web_url"] = result.data["url"];
  return result;
}

Result<ToolResult> manage_session(const PythonLink& python, const Call& call) {
  const std::string action = call.arguments["action"];
  const std::string name = call.arguments.value("name", "");
  if (is_javascript(call)) {
    if (action != "reset")
      return invalid("JavaScript's variables cannot be saved", "write them to a file");
    return without_streams(python.in_kernel(call, {"javascript.start",
                                                   {{"afresh", true}},
                                                   {.service = python::kJavaScriptService,
                                                    .restart = true,
                                                    .summary = "reset JavaScript session"}}));
  }
  if (action == "delete" && name.empty())
    return invalid("'delete' needs a name", "'list' shows them");
  Operation operation{"sessions.manage", {{"action", action}, {"name", name}}};
  if (action != "list") operation.request.summary = trim(cat(action, " Python session ", name));
  if (action == "list" || action == "delete")
    return without_streams(python.in_helper(call, std::move(operation)));
  operation.arguments["afresh"] = operation.request.restart = action == "reset";
  return without_streams(python.in_kernel(call, std::move(operation)));
}

Result<ToolResult> start_repl(const PythonLink& python, const Call& call) {
  ToolResult prepared = TRY(python.in_kernel(call, {"console_service.prepare"}));
  if (prepared.error) return prepared;
  if (prepared.data["status"] == "running")
    return fail(ErrorKind::conflict, "the kernel is busy with a cell",
                "wait for that, or stop its job");
  const std::string workspace_id = prepared.data["workspace_id"];
  const RunRequest request{.workspace_id = workspace_id,
                           .command = TRY(python::console_command(prepared.data, true)),
                           .terminal = job_terminal(),
                           .job = JobOptions{.wait = kShortWait,
                                             .keep_input_open = true,
                                             .label = "Python console",
                                             .excerpt = kModelExcerpt}};
  ToolResult result = job_result(TRY(python.daemon().ask<JobState>(call, request)));
  result.data["join_command"] = "sandbox-ctl repl " + workspace_id;
  for (const char* key : {"ipython_available", "features", "warnings"}) {
    if (prepared.data.contains(key)) result.data[key] = prepared.data[key];
  }
  return result;
}

void add_cell_tools(Tools& tools, const PythonLink& python, const ToolOptions& options) {
  using enum ParameterType;
  const Parameter code{
      .name = "code", .description = "The code to run.", .required = true, .aliases = {"script"}};
  const Parameter timeout{"timeout", number, "Seconds until it is interrupted; 600 by default."};
  tools.push_back({
      .name = "execute",
      .toolset = "core",
      .description = "Runs Python or JavaScript in the sandbox, in the project's top folder. "
                     "Variables last from "
                     "call to call. The last expression's value is the result, and top-level await "
                     "works. Figures and PIL images come back as images, DataFrames as tables, and "
                     "files that it writes as artifacts. A cell that still runs after 45 s returns "
                     "a job_id: follow it with manage_job.",
      .parameters = {code,
                     language_parameter(),
                     timeout,
                     {"interactive", boolean,
                      "Return a job_id at once, and feed input() through manage_job."},
                     {"web_app_type",
                      string,
                      "Start the code as a web app, as start_web_app does.",
                      false,
                      {"flask", "streamlit"}},
                     workspace_parameter()},
      .aliases = {"execute_python"},
      .handler = [&python, options](Call& call) { return execute(python, call, options); },
  });
  tools.push_back({
      .name = "execute_with_artifacts",
      .toolset = "python",
      .description = "As execute, and also sums up all of the workspace's artifacts.",
      .parameters = {code,
                     {"track_artifacts", boolean,
                      "Record the files that it writes; true by default."},
                     timeout,
                     workspace_parameter()},
      .handler =
          [&python](Call& call) {
            return run_cell(python, call, "cells.execute", {{"report_artifacts", true}});
          },
  });
  tools.push_back({
      .name = "debug_execute",
      .toolset = "python",
      .description = "As execute, and also gives the functions that took longest and, after an "
                     "error, the variables of each frame.",
      .parameters = {code, timeout, workspace_parameter()},
      .handler =
          [&python](Call& call) { return run_cell(python, call, "inspection.debug_execute"); },
  });
}

}  // namespace

void add_python_tools(Tools& tools, const PythonLink& python, const ToolOptions& options) {
  using enum ParameterType;
  add_cell_tools(tools, python, options);
  tools.push_back({
      .name = "get_execution_info",
      .toolset = "python",
      .description = "Shows the Python kernel's interpreter, variables, times and cache.",
      .parameters = {workspace_parameter()},
      .read_only = true,
      .handler =
          [&python](Call& call) {
            return without_streams(python.in_kernel(call, {"inspection.execution_info"}));
          },
  });
  tools.push_back({
      .name = "clear_cache",
      .toolset = "python",
      .description = "Empties the cache of compiled cells. Variables stay.",
      .parameters = {{"important_only", boolean, "Keep the cells that have been reused."},
                     workspace_parameter()},
      .handler =
          [&python](Call& call) {
            return without_streams(python.in_kernel(
                call, {"inspection.clear_cache",
                       {{"important_only", call.arguments.value("important_only", false)}}}));
          },
  });
  tools.push_back({
      .name = "manage_session",
      .toolset = "python",
      .description = "Saves the Python variables under a name, or loads them over the present "
                     "ones. What cannot be saved is named. 'reset' starts a new kernel with none, "
                     "even if a cell is stuck.",
      .parameters =
          {{"action", string, "What to do.", true, {"save", "load", "list", "reset", "delete"}},
           {"name", string, "The session; 'default' by default."},
           language_parameter(),
           workspace_parameter()},
      .handler = [&python](Call& call) { return manage_session(python, call); },
  });
  Tool repl{
      .name = "start_repl",
      .toolset = "python",
      .description =
          "Starts a Python console that shares the variables of execute, as a job to type into "
          "with manage_job. It is IPython where that is installed. The result has the command with "
          "which the user can join.",
      .parameters = {workspace_parameter()},
      .handler = [&python](Call& call) { return start_repl(python, call); },
  };
  tools.push_back(repl);
  repl.name = "start_enhanced_repl";
  repl.description = "The same as start_repl.";
  tools.push_back(std::move(repl));
}

}  // namespace sandboxd::mcp
