#include "client/workspace_json.h"
#include "mcp/protocol/json_rpc.h"
#include "mcp/tools/toolbox.h"

namespace sandboxd::mcp {
namespace {

// Leaves a few seconds of kLongestWait for preparing the app.
constexpr std::chrono::seconds kTimeToListen{40};

Result<std::optional<std::uint16_t>> port_argument(const Json& arguments) {
  if (!arguments.contains("port")) return std::nullopt;
  return TRY(in_context(parse_port(dump_json(arguments["port"])), "port"));
}

Result<ToolResult> serve(const PythonLink& python, const Call& call, Command command,
                         std::uint16_t port, std::string label, const ShareWebApp& share) {
  command.open_files = kAmpleOpenFiles;
  const RunRequest request{.workspace_id = TRY(python.daemon().workspace_of(call)),
                           .command = std::move(command),
                           .job = JobOptions{.wait = kTimeToListen,
                                             .keep_input_open = true,
                                             .label = std::move(label),
                                             .serves_port = port,
                                             .publishes = !share,
                                             .excerpt = kModelExcerpt}};
  const JobState job = TRY(python.daemon().ask<JobState>(call, request));
  ToolResult result = job_result(job);
  if (job.listens || !job.report) {
    const std::string url =
        share ? share(job.job_id) : cat("http://127.0.0.1:", job.host_port, '/');
    result.data.update({{"url", url}, {"port", port}});
  }
  if (job.listens) return result;
  if (job.report) {
    result.error = failure_of(*job.report).while_doing("the app ended before it listened");
  } else {
    result.error =
        Error{ErrorKind::timeout,
              cat("nothing listens on port ", port, " after ", format_duration(kTimeToListen)),
              "it is still running: read its output, or stop it, with manage_job"};
  }
  return result;
}

Result<ToolResult> start_web_app(const PythonLink& python, const Call& call,
                                 const ShareWebApp& share) {
  const Json& given = call.arguments;
  const std::string command = given.value("command", "");
  if (command.empty() == given.value("code", "").empty())
    return invalid("give either code or a command");
  if (command.empty()) return serve_code(python, call, given.value("app_type", ""), share);
  const auto port = TRY(port_argument(given));
  if (!port) return invalid("a command needs a port", "give the one that it listens on");
  return serve(python, call,
               {.arguments = {"/usr/bin/env", cat("PORT=", *port), "/bin/sh", "-c", command}},
               *port, command, share);
}

Result<ToolResult> export_web_app(const PythonLink& python, const Call& call) {
  const Json& given = call.arguments;
  ToolResult result = TRY(without_streams(python.in_helper(
      call, {"web_apps.export",
             {{"app_type", given.value("app_type", "")}, {"name", given.value("export_name", "")}},
             {.source = given["code"]}})));
  if (const std::string folder = text_member(result.data, "export_dir"); !folder.empty())
    result.data["copy_command"] =
        cat("sandbox-ctl cp ",
            quote_for_paste(cat(text_member(result.data, "workspace_id"), ':', folder)), " .");
  return result;
}

}  // namespace

Result<ToolResult> serve_code(const PythonLink& python, const Call& call,
                              const std::string& app_type, const ShareWebApp& share) {
  const auto port = TRY(port_argument(call.arguments));
  ToolResult prepared =
      TRY(python.in_helper(call, {"web_apps.prepare",
                                  {{"app_type", app_type}, {"port", port.value_or(0)}},
                                  {.source = call.arguments["code"]}}));
  if (prepared.error) return prepared;
  Command command;
  for (const Json& word : member(prepared.data, "command"))
    command.arguments.push_back(word.get<std::string>());
  const auto chosen = TRY(port_argument(prepared.data));
  if (!chosen) return fail(ErrorKind::execution, "the app could not be prepared", "try again");
  ToolResult result = TRY(serve(python, call, std::move(command), *chosen, "web app", share));
  result.data["app_type"] = member(prepared.data, "app_type");
  return result;
}

void add_web_tools(Tools& tools, const PythonLink& python, const ShareWebApp& share) {
  using enum ParameterType;
  const Parameter app_type{
      "app_type", string, "By default, whichever the code imports.", false, {"flask", "streamlit"}};
  tools.push_back({
      .name = "start_web_app",
      .toolset = "web",
      .description =
          "Starts Flask or Streamlit code, or any command that serves a port, as a job. Once it "
          "listens, the result has a URL that opens in the user's browser. Inside the sandbox it "
          "is at 127.0.0.1 and the result's port. Stop it with manage_job.",
      .parameters = {{.name = "code", .description = "The app's Python.", .aliases = {"script"}},
                     app_type,
                     {"command", string,
                      "In the place of code: a shell command, which gets the port as PORT."},
                     {"port", integer, "The port in the sandbox. A command needs it."},
                     workspace_parameter()},
      .handler = [&python, share](Call& call) { return start_web_app(python, call, share); },
  });
  tools.push_back({
      .name = "export_web_app",
      .toolset = "web",
      .description = "Writes a Flask or Streamlit app to exports/NAME in the project, as a folder "
                     "that runs by itself: the code, the project's modules that it imports, pinned "
                     "requirements and instructions.",
      .parameters = {{.name = "code",
                      .description = "The app's Python.",
                      .required = true,
                      .aliases = {"script"}},
                     app_type,
                     {"export_name", string, "The folder's name; by default a random one."},
                     workspace_parameter()},
      .handler = [&python](Call& call) { return export_web_app(python, call); },
  });
}

}  // namespace sandboxd::mcp
