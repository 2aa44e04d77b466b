// The Connect service process.Process: commands and terminals.
#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "client/job_output.h"
#include "mcp/e2b/routes.h"

namespace sandboxd::e2b {
namespace {

Result<Terminal> terminal_in(const Json& message) {
  const Json& size = member(member(message, "pty"), "size");
  return Terminal{
      .rows = static_cast<std::uint16_t>(TRY(number_in(size, "rows", 0, UINT16_MAX)).value_or(0)),
      .columns =
          static_cast<std::uint16_t>(TRY(number_in(size, "cols", 0, UINT16_MAX)).value_or(0))};
}

Result<Command> command_in(const Json& config, const Sandbox& sandbox) {
  Command command{.arguments = {TRY(text_in(config, "cmd"))},
                  .folder = TRY(text_in(config, "cwd")),
                  .variables = TRY(variables_in(config, "envs"))};
  command.variables.insert(sandbox.options.variables.begin(), sandbox.options.variables.end());
  for (const Json& argument : member(config, "args")) {
    if (!argument.is_string()) return invalid("args must be a list of strings");
    if (command.arguments.emplace_back(argument).size() > kLongestArgument)
      return invalid("Linux takes no argument of 128K or more",
                     "write the script to a file, and run that");
  }
  if (command.arguments[0].empty()) return invalid("cmd is missing");
  return command;
}

Json end_event(const Report& report) {
  const bool has_exited = report.exit_code.has_value();
  const std::string status = has_exited ? cat("exit status ", *report.exit_code)
                                        : cat("signal: ", report.signal.value_or(SIGKILL));
  Json end{{"exitCode", report.exit_code.value_or(-1)}, {"exited", has_exited}, {"status", status}};
  if (report.exit_code != 0)
    end["error"] = report.reason.empty() ? status : cat(status, ": ", report.reason);
  return {{"event", {{"end", std::move(end)}}}};
}

Result<> stream_events(HttpExchange& exchange, int pid, Subscription& follower) {
  TRY(send_message(exchange, cat(R"({"event":{"start":{"pid":)", pid, "}}}")));
  const auto send_output = [&](Stream stream, std::string_view bytes) {
    constexpr std::array kNames{"stdout", "stderr", "pty"};
    return send_message(
        exchange, cat(R"({"event":{"data":{")", kNames.at(std::to_underlying(stream)), R"(":")",
                      to_base64(bytes), R"("}}})"));
  };
  const Report report =
      TRY(relay(exchange, follower, R"({"event":{"keepalive":{}}})", send_output));
  if (report.verdict == Verdict::timeout) return fail(failure_of(report));
  TRY(send_message(exchange, dump_json(end_event(report))));
  return end_stream(exchange);
}

Result<> start_process(const Request& request, const Sandbox& sandbox, const Json& message) {
  const auto process = std::make_shared<Process>();
  process->sandbox_id = sandbox.id();
  process->owner = sandbox.info.owner;
  process->tag = TRY(text_in(message, "tag"));
  process->config = member(message, "process");
  RunRequest run{.command = TRY(command_in(process->config, sandbox)),
                 .timeout = timeout_of(request.exchange.request),
                 .keeps_leftovers = true};
  if (!member(message, "pty").is_null()) run.terminal = TRY(terminal_in(message));
  const bool has_input = TRY(flag_in(message, "stdin")).value_or(true);
  TRY(request.processes.check_room(process->owner, request.key));
  process->run = TRY(AttachedRun::start(sandbox, std::move(run)));
  if (!has_input) process->run->close_input();
  const Process::Follower follower = TRY(process->follow());
  TRY(request.processes.add(process));
  return stream_events(request.exchange, process->run->pid(), *follower);
}

Result<std::shared_ptr<Process>> select_process(const Request& request, const Sandbox& sandbox,
                                                const Json& message) {
  const Json& selector = member(message, "process");
  const auto pid = TRY(number_in(selector, "pid", 0, UINT32_MAX));
  const std::string tag = TRY(text_in(selector, "tag"));
  for (const auto& process : request.processes.in(sandbox)) {
    if (!process->config.is_null() &&
        (pid ? *pid == process->run->pid() : !tag.empty() && tag == process->tag))
      return process;
  }
  return fail(ErrorKind::not_found,
              cat("no command with the ", pid ? cat("pid ", *pid) : "tag " + tag.substr(0, 64),
                  " is running"),
              "list the commands to see them");
}

Json list_processes(const Request& request, const Sandbox& sandbox) {
  Json listed = Json::array();
  for (const auto& process : request.processes.in(sandbox)) {
    if (process->config.is_null()) continue;
    listed.push_back({{"config", process->config}, {"pid", process->run->pid()}});
    if (!process->tag.empty()) listed.back()["tag"] = process->tag;
  }
  return {{"processes", std::move(listed)}};
}

Result<> send_input(AttachedRun& run, const Json& message) {
  const Json& input = member(message, "input");
  const char* wanted = run.has_terminal() ? "pty" : "stdin";
  if (member(input, wanted).is_null())
    return invalid(cat("this command takes its input as ", wanted));
  return run.write_input(TRY(from_base64(TRY(text_in(input, wanted)))));
}

Result<> send_signal(AttachedRun& run, const Json& message) {
  const Json& signal = member(message, "signal");
  if (signal == "SIGNAL_SIGTERM" || signal == SIGTERM)
    return run.tell(ForwardSignal{SIGTERM, true});
  if (signal != "SIGNAL_SIGKILL" && signal != SIGKILL)
    return invalid("the signal must be SIGTERM or SIGKILL");
  // A terminal's jobs are in process groups of their own.
  return run.has_terminal() ? run.tell(CancelRequest{}) : run.tell(ForwardSignal{SIGKILL, true});
}

Result<> act_on(AttachedRun& run, const std::string& method, const Json& message) {
  if (method == "SendInput") return send_input(run, message);
  if (method == "SendSignal") return send_signal(run, message);
  if (method == "Update") {
    const Terminal size = TRY(terminal_in(message));
    return run.resize(size.rows, size.columns);
  }
  if (run.has_terminal()) return invalid("a terminal's input cannot be closed", "send it Ctrl-D");
  run.close_input();
  return {};
}

Result<> stream_input(const Request& request, const Sandbox& sandbox) {
  std::shared_ptr<Process> process;
  const auto take = [&](const Json& message) -> Result<> {
    if (message.contains("start"))
      process = TRY(select_process(request, sandbox, message["start"]));
    if (!process) return invalid("the stream's first message must name a command");
    return message.contains("data") ? send_input(*process->run, message["data"]) : Result<>();
  };
  FrameReader frames;
  while (true) {
    if (const std::optional<Json> message = TRY(frames.next())) {
      TRY(take(*message));
      continue;
    }
    const std::string piece = TRY(read_piece(request.exchange, SIZE_MAX));
    if (piece.empty()) break;
    frames.feed(piece);
  }
  if (!frames.is_between_messages()) return invalid("the stream ends within a message");
  TRY(send_message(request.exchange, "{}"));
  return end_stream(request.exchange);
}

}  // namespace

Result<> serve_process(const Request& request, const Sandbox& sandbox, const std::string& method) {
  constexpr std::array<std::string_view, 7> kMethods{
      "Start", "Connect", "List", "SendInput", "SendSignal", "Update", "CloseStdin"};
  if (method == "StreamInput") return stream_input(request, sandbox);
  if (std::ranges::count(kMethods, method) == 0)
    return not_served("the call " + method.substr(0, 64));
  const Json message = TRY(read_object(request.exchange));
  if (method == "Start") return start_process(request, sandbox, message);
  if (method == "List") {
    request.exchange.respond_json(200, list_processes(request, sandbox));
    return {};
  }
  const auto process = TRY(select_process(request, sandbox, message));
  if (method == "Connect")
    return stream_events(request.exchange, process->run->pid(), *TRY(process->follow()));
  TRY(act_on(*process->run, method, message));
  request.exchange.respond_json(200, Json::object());
  return {};
}

}  // namespace sandboxd::e2b
