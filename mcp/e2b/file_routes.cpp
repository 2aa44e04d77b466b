// The Connect service filesystem.Filesystem, and /files. A helper does the work inside the sandbox,
// so it can do exactly what a command can. files/protocol.h says how it is called.
#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/names.h"
#include "base/programs.h"
#include "client/job_output.h"
#include "mcp/e2b/files/protocol.h"
#include "mcp/e2b/routes.h"

namespace sandboxd::e2b {
namespace {

constexpr std::size_t kLargestListing = 32 * kMiB;
constexpr std::size_t kLongestEvent = 64 * kKiB;

Result<std::unique_ptr<AttachedRun>> start_helper(const Sandbox& sandbox,
                                                  const std::string& operation,
                                                  const Json& arguments) {
  static const Result<Fd> program =
      make_sealed_file(files::kProgramName, e2b_files_program(), true);
  if (!program) return fail(program.error());
  std::string text = dump_json(arguments);
  if (text.size() > kLongestArgument) return invalid("the path is too long");
  return AttachedRun::start(
      sandbox,
      {.command = {.arguments = {files::kProgramName, operation, std::move(text)},
                   .sends_program = true}},
      *program);
}

// `errors` is what the helper wrote to stderr.
Result<> outcome_of(const Report& report, const std::string& errors) {
  if (report.exit_status() == 0) return {};
  const Json said = parse_json(errors).value_or(Json());
  Error error = failure_of(report);
  if (report.verdict == Verdict::disk_full) error.error_number = ENOSPC;
  if (!said.is_object()) return fail(error);
  const int number = static_cast<int>(signed_value(member(said, "errno")).value_or(0));
  error = {ErrorKind::invalid_argument, text_member(said, "message"), text_member(said, "remedy")};
  if (number == ENOENT || number == ENOTDIR) error.kind = ErrorKind::not_found;
  if (number == EACCES || number == EPERM || number == EROFS) error.kind = ErrorKind::security;
  if (number == EEXIST || number == ENOSPC || number == EDQUOT || number == EFBIG)
    error.error_number = number;
  return fail(error);
}

// Passes the helper's stdout on, and keeps the start of its stderr.
AttachedRun::OnOutput splitter(std::string& errors,
                               std::function<Result<>(std::string_view)> on_output) {
  return [&errors, on_output = std::move(on_output)](Stream stream, std::string_view bytes) {
    if (stream == Stream::output) return on_output(bytes);
    if (errors.size() < kLongestEvent) errors += bytes;
    return Result<>();
  };
}

Result<> drive_helper(const HttpExchange& exchange, AttachedRun& run,
                      std::function<Result<>(std::string_view)> on_output) {
  std::string errors;
  const AttachedRun::OnOutput split_output = splitter(errors, std::move(on_output));
  for (pollfd client = hangup_of(exchange); run.report() == nullptr;) {
    TRY(run.step(split_output, &client));
    if (client.revents != 0) return fail(ErrorKind::disconnected, "the client has gone");
  }
  return outcome_of(*run.report(), errors);
}

Result<> answer_with_output(HttpExchange& exchange, AttachedRun& run) {
  std::string json_text;
  TRY(drive_helper(exchange, run, [&](std::string_view bytes) -> Result<> {
    json_text += bytes;
    if (json_text.size() <= kLargestListing) return {};
    return invalid("the listing is over the limit of " + format_size(kLargestListing),
                   "ask for less depth");
  }));
  exchange.respond(
      {.headers = {{{"Content-Type", "application/json"}}}, .body = std::move(json_text)});
  return {};
}

Result<> download(HttpExchange& exchange, const Sandbox& sandbox, const std::string& path) {
  const auto run = TRY(start_helper(sandbox, files::kRead, {{"path", path}}));
  constexpr const char* kType = "application/octet-stream";
  // A workload's file must never be shown as a page of the server's origin.
  mcp::HttpHeaders headers{
      {{"Content-Disposition", "attachment"}, {"X-Content-Type-Options", "nosniff"}}};
  TRY(drive_helper(exchange, *run, [&](std::string_view bytes) -> Result<> {
    if (!exchange.notes.contains("status")) TRY(begin_chunks(exchange, kType, headers));
    return exchange.connection().send_chunk(bytes);
  }));
  if (exchange.notes.contains("status")) return exchange.connection().send_chunk("");
  headers.add("Content-Type", kType);
  exchange.respond({.headers = std::move(headers)});
  return {};
}

Result<> upload(const Request& request, const Sandbox& sandbox, const std::string& path) {
  HttpExchange& exchange = request.exchange;
  const mcp::HttpHeaders& headers = exchange.request.headers;
  // Room for a form's own lines.
  const std::uint64_t limit = request.limits().disk + kMiB;
  std::string piece = TRY(read_piece(exchange, limit));
  const auto run = TRY(start_helper(sandbox, files::kWrite,
                                    {{"path", path},
                                     {"type", headers.get("content-type")},
                                     {"encoding", headers.get("content-encoding")}}));
  // After a failure the rest is still read, or the client would see a broken pipe and not the
  // cause.
  for (bool is_taken = true;;) {
    is_taken = is_taken && run->write_input(files::framed(piece));
    if (piece.empty()) break;
    auto next = read_piece(exchange, limit);
    if (!next) {
      // The helper then removes what it has written.
      run->close_input();
      const auto drop = [](Stream /*stream*/, std::string_view /*bytes*/) { return Result<>(); };
      for (bool runs = true; runs;) runs = run->step(drop) && run->report() == nullptr;
    }
    piece = TRY(std::move(next));
  }
  run->close_input();
  return answer_with_output(exchange, *run);
}

// Calls `on_line` for each line that `bytes` completes.
Result<> take_lines(std::string& unfinished, std::string_view bytes,
                    const std::function<Result<>(std::string_view)>& on_line) {
  unfinished += bytes;
  const std::size_t whole = unfinished.rfind('\n') + 1;
  for (const std::string_view line : split(std::string_view(unfinished).substr(0, whole), '\n'))
    TRY(on_line(line));
  if (unfinished.erase(0, whole).size() > kLongestEvent) return invalid("an event is too long");
  return {};
}

// Returns once the folder is watched.
Result<std::shared_ptr<Process>> start_watcher(const Request& request, const Sandbox& sandbox,
                                               const Json& message) {
  auto process = std::make_shared<Process>();
  process->sandbox_id = sandbox.id();
  process->owner = sandbox.info.owner;
  TRY(request.processes.check_room(process->owner, request.key));
  process->run = TRY(start_helper(sandbox, files::kWatch, message));
  std::string errors;
  bool is_ready = false;
  const auto on_output = splitter(errors, [&](std::string_view /*line*/) {
    is_ready = true;
    return Result<>();
  });
  while (!is_ready && process->run->report() == nullptr) TRY(process->run->step(on_output));
  if (const Report* report = process->run->report()) TRY(outcome_of(*report, errors));
  // The helper holds its events back until this, so none came with its first line.
  process->run->close_input();
  return process;
}

Result<> stream_changes(const Request& request, const Sandbox& sandbox, const Json& message) {
  HttpExchange& exchange = request.exchange;
  const auto process = TRY(start_watcher(request, sandbox, message));
  const Process::Follower follower = TRY(process->follow());
  TRY(request.processes.add(process));
  std::string errors;
  std::string unfinished;
  const auto send_events = splitter(errors, [&](std::string_view bytes) {
    return take_lines(unfinished, bytes, [&](std::string_view line) {
      return send_message(exchange, cat(R"({"filesystem":)", line, '}'));
    });
  });
  best_effort(send_message(exchange, R"({"start":{}})"));
  const auto report = relay(exchange, *follower, R"({"keepalive":{}})", send_events);
  best_effort(process->run->tell(CancelRequest{}));
  TRY(outcome_of(TRY(report), errors));
  return end_stream(exchange);
}

Result<Json> create_watcher(const Request& request, const Sandbox& sandbox, const Json& message) {
  const auto process = TRY(start_watcher(request, sandbox, message));
  process->tag = random_id("watcher");
  process->backlog = TRY(process->follow(true));
  TRY(request.processes.add(process));
  return Json{{"watcherId", process->tag}};
}

Result<Json> poll_watcher(const Request& request, const Sandbox& sandbox, const Json& message,
                          bool removes) {
  const std::string id = TRY(text_in(message, "watcherId"));
  const auto all = request.processes.in(sandbox);
  const auto found =
      std::ranges::find_if(all, [&](const auto& one) { return one->backlog && one->tag == id; });
  if (found == all.end())
    return fail(ErrorKind::not_found, "there is no such watcher",
                "one ends if its sandbox stops, or 1M of its events is unread");
  Process& watcher = **found;
  if (removes) {
    TRY(watcher.run->tell(CancelRequest{}));
    return Json::object();
  }
  Json events = Json::array();
  const std::scoped_lock lock(watcher.backlog_mutex);
  for (const auto& [stream, bytes] : watcher.backlog->take().output) {
    if (stream != Stream::output) continue;
    TRY(take_lines(watcher.unfinished_line, bytes, [&](std::string_view line) -> Result<> {
      events.push_back(TRY(parse_json(line)));
      return {};
    }));
  }
  return Json{{"events", std::move(events)}};
}

}  // namespace

Result<> serve_filesystem(const Request& request, const Sandbox& sandbox,
                          const std::string& method) {
  const Json message = TRY(read_object(request.exchange));
  if (method == "WatchDir") return stream_changes(request, sandbox, message);
  if (std::ranges::count(files::kCalls, method) > 0)
    return answer_with_output(request.exchange, *TRY(start_helper(sandbox, method, message)));
  if (method != "CreateWatcher" && method != "GetWatcherEvents" && method != "RemoveWatcher")
    return not_served("the call " + method.substr(0, 64));
  request.exchange.respond_json(
      200, TRY(method == "CreateWatcher"
                   ? create_watcher(request, sandbox, message)
                   : poll_watcher(request, sandbox, message, method == "RemoveWatcher")));
  return {};
}

Result<> serve_file_content(const Request& request, const Sandbox& sandbox) {
  const HttpRequest& asked = request.exchange.request;
  const std::string path = Query::of(asked)["path"];
  if (!is_utf8(path)) return invalid("the path is not UTF-8");
  if (asked.method == "GET") return download(request.exchange, sandbox, path);
  if (asked.method == "POST") return upload(request, sandbox, path);
  return not_served(cat(asked.method.substr(0, 16), " /files"), "use GET or POST");
}

}  // namespace sandboxd::e2b
