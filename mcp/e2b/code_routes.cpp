// The code interpreter. Each context is a kernel of the workspace, and the two that always exist
// are the ones that MCP's `execute` uses.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/names.h"
#include "base/path.h"
#include "client/job_output.h"
#include "mcp/e2b/routes.h"
#include "mcp/tools/python_link.h"

namespace sandboxd::e2b {
namespace {

// A workspace runs at most eight kernels.
constexpr std::size_t kMostOwnContexts = 6;
// Most cells end within this, and then need no second request to the daemon.
constexpr Millis kQuickCell{20};
// Output goes out in whole lines, unless the rest of one takes longer than this.
constexpr Millis kTimeForLine{100};

struct Context {
  // It is the name of the kernel's service too.
  std::string id;
  std::string language;
  std::string folder = kHome;

  [[nodiscard]] Json as_json() const {
    return {{"id", id}, {"language", language}, {"cwd", folder}};
  }
};

std::vector<Context> contexts_of(const Sandbox& sandbox) {
  std::vector<Context> all{{python::kKernelService, "python"},
                           {python::kJavaScriptService, "javascript"}};
  for (const Json& own : sandbox.json_label(label::kContexts))
    all.push_back({text_member(own, "id"), text_member(own, "language"), text_member(own, "cwd")});
  return all;
}

Result<Context> find_context(const Sandbox& sandbox, const std::string& id) {
  for (Context& context : contexts_of(sandbox)) {
    if (context.id == id) return std::move(context);
  }
  return fail(ErrorKind::not_found, cat("there is no context '", id.substr(0, 64), "'"),
              "list the contexts to see them");
}

Result<std::string> language_in(const Json& body) {
  const std::string language = lowercase(TRY(text_in(body, "language")));
  if (language.empty() || language == "python") return "python";
  if (language == "javascript" || language == "js") return "javascript";
  return not_served(cat("the language '", language.substr(0, 64), "'"),
                    "use python or javascript, or run a command");
}

Result<JobState> call_context(const Request& request, const Sandbox& sandbox,
                              const Context& context, mcp::Operation operation) {
  operation.arguments["language"] = context.language;
  operation.request.workspace_id = sandbox.id();
  operation.request.service = context.id;
  operation.folder = context.folder;
  operation.variables = sandbox.options.variables;
  return mcp::PythonLink(*sandbox.link, request.settings.python)
      .call_kernel({}, std::move(operation));
}

// Why the call has no answer of its own, or its answer's error. Null after a success.
Json error_of(const JobState& job, const Json& answer) {
  const Report& report = *job.report;
  if (!job.call || job.call->service_ended || job.call->answers.empty()) {
    return {{"name", "KernelError"},
            {"traceback", ""},
            {"value", cat(python::why_it_ended(report),
                          job.call && job.call->started ? ", and its variables were lost" : "")}};
  }
  const Json& error = member(answer, "error");
  if (!error.is_object()) return {};
  // Only the daemon knows of a denied host or system call, or of a time limit.
  return {{"name", text_member(error, "type")},
          {"value", text_member(error, "message")},
          {"traceback",
           cat(text_member(error, "traceback"), report.reason.empty() ? "" : "\n", report.reason)}};
}

Json answer_of(const JobState& job) {
  constexpr std::size_t kMostValuesInAnswer = 2'000'000;
  if (!job.call || job.call->answers.empty()) return {};
  const Json too_large{
      {"error", {{"type", "ResourceLimitError"}, {"message", "the cell's results are too large"}}}};
  return parse_json(job.call->answers[0], kMostValuesInAnswer).value_or(too_large);
}

// The response to /execute: one JSON object a line.
class Execution {
 public:
  explicit Execution(HttpExchange& exchange) : exchange_(exchange) {}

  Result<> add(const Output& output) {
    std::size_t index = 0;
    for (const OutputExcerpt* page : {&output.standard_output, &output.standard_error}) {
      std::string& text = unsent_.at(index);
      text += cat(page->head, page->omitted > 0 ? omission_marker(page->omitted) : "", page->tail);
      TRY(send_text(index++, text.size() > kMiB ? text.size() : text.rfind('\n') + 1));
    }
    return {};
  }

  [[nodiscard]] bool holds_text() const { return !unsent_[0].empty() || !unsent_[1].empty(); }

  Result<> flush() {
    TRY(send_text(0, unsent_[0].size()));
    return send_text(1, unsent_[1].size());
  }

  Result<> finish(const JobState& job) {
    const Json answer = answer_of(job);
    TRY(flush());
    for (const Json& warning : member(answer, "warnings")) {
      if (warning.is_string()) unsent_[1] += cat("sandboxd: ", warning.get<std::string>(), '\n');
    }
    TRY(flush());
    for (const Json& result : member(answer, "results")) {
      if (result.is_object()) TRY(send("result", result));
    }
    if (Json error = error_of(job, answer); !error.is_null()) TRY(send("error", std::move(error)));
    if (const auto count = signed_value(member(answer, "count")))
      TRY(send("number_of_executions", {{"execution_count", *count}}));
    TRY(send("end_of_execution", Json::object()));
    return exchange_.connection().send_chunk("");
  }

 private:
  Result<> send(const char* type, Json line) {
    line["type"] = type;
    return exchange_.connection().send_chunk(dump_json(line) + "\n");
  }

  Result<> send_text(std::size_t index, std::size_t size) {
    if (size == 0) return {};
    const Json line{{"text", unsent_.at(index).substr(0, size)}, {"timestamp", unix_nanoseconds()}};
    unsent_.at(index).erase(0, size);
    return send(index == 0 ? "stdout" : "stderr", line);
  }

  HttpExchange& exchange_;
  std::array<std::string, 2> unsent_;
};

// Streams the job's output, and gives its state at the end.
Result<JobState> follow_cell(HttpExchange& exchange, const Sandbox& sandbox,
                             const std::string& job_id, Execution& execution) {
  Fd daemon = TRY(sandbox.link->borrow());
  TRY(send_request(
      daemon,
      JobRequest{.job_id = job_id, .action = JobAction::follow, .wait = std::chrono::days(7)}));
  Clock::time_point flush_at = kNever;
  for (HeartbeatMonitor silence;;) {
    std::array events{readable(daemon.get()), hangup_of(exchange)};
    flush_at = execution.holds_text() ? std::min(flush_at, Clock::now() + kTimeForLine) : kNever;
    TRY(silence.wait(events, flush_at));
    if (events[1].revents != 0) return fail(ErrorKind::disconnected, "the client has gone");
    if (Clock::now() >= flush_at) TRY(execution.flush());
    if (events[0].revents == 0) continue;
    Received<Reply> reply = TRY(read_message(daemon));
    if (const auto* page = reply.as<Output>()) {
      TRY(execution.add(*page));
    } else if (reply.as<Alive>() == nullptr) {
      sandbox.link->give_back(std::move(daemon));
      return expect<JobState>(std::move(reply.message));
    }
  }
}

Result<> execute(const Request& request, const Sandbox& sandbox, const Json& body) {
  const std::string id = TRY(text_in(body, "context_id"));
  const Context context = TRY(find_context(sandbox, id.empty() ? TRY(language_in(body)) : id));
  // The client has the timeout, and interrupts the cell by leaving.
  JobState job = TRY(call_context(request, sandbox, context,
                                  {"rich_results.execute",
                                   {{"variables", TRY(variables_in(body, "env_vars"))}},
                                   {.source = TRY(text_in(body, "code")),
                                    .timeout = std::chrono::seconds(kLongestTimeoutSeconds),
                                    .wait = kQuickCell,
                                    .tracks_files = true}}));
  Execution execution(request.exchange);
  best_effort(begin_chunks(request.exchange, "application/x-ndjson"));
  if (job.job_id.empty()) {
    TRY(execution.add(job.output));
    return execution.finish(job);
  }
  const auto ended = follow_cell(request.exchange, sandbox, job.job_id, execution);
  if (ended && ended->report) return execution.finish(*ended);
  best_effort(
      sandbox.link->ask<JobState>({}, JobRequest{.job_id = job.job_id, .action = JobAction::stop}));
  return ended ? fail(ErrorKind::timeout, "the cell has not ended") : fail(ended.error());
}

Result<> start_afresh(const Request& request, const Sandbox& sandbox, const Context& context) {
  const JobState job =
      TRY(call_context(request, sandbox, context,
                       {"rich_results.start",
                        {{"afresh", true}},
                        {.restart = true, .summary = "start the context " + context.id}}));
  if (!job.report)
    return fail(ErrorKind::timeout, "the kernel takes too long to start", "try again");
  const Json error = error_of(job, answer_of(job));
  if (error.is_null()) return {};
  return invalid("the context cannot start: " + text_member(error, "value"));
}

Result<> remove_context(const Request& request, const Sandbox& sandbox, const Context& context) {
  if (context.id == context.language)
    return invalid("a language's default context cannot be removed", "restart it instead");
  TRY(request.sandboxes.update(sandbox, [&](Sandbox& current) -> Result<> {
    Json kept = Json::array();
    for (const Json& own : current.json_label(label::kContexts)) {
      if (text_member(own, "id") != context.id) kept.push_back(own);
    }
    current.options.labels[label::kContexts] = dump_json(kept);
    return {};
  }));
  for (const JobState& job :
       TRY(sandbox.link->ask<JobList>({}, ListJobsRequest{sandbox.id()})).jobs) {
    if (job.command == context.id && !job.report)
      TRY(sandbox.link->ask<JobState>({}, JobRequest{.job_id = job.job_id,
                                                     .action = JobAction::stop,
                                                     .wait = std::chrono::seconds(10)}));
  }
  return {};
}

Result<Context> create_context(const Request& request, const Sandbox& sandbox, const Json& body) {
  Context context{random_id("context"), TRY(language_in(body)),
                  absolute_path(expand_home(TRY(text_in(body, "cwd")), kHome), kHome)};
  TRY(request.sandboxes.update(sandbox, [&](Sandbox& current) -> Result<> {
    Json own = current.json_label(label::kContexts);
    if (own.size() >= kMostOwnContexts)
      return fail(ErrorKind::resource_limit,
                  cat("a sandbox may have ", kMostOwnContexts, " contexts of its own"),
                  "remove one");
    own.push_back(context.as_json());
    current.options.labels[label::kContexts] = dump_json(own);
    return {};
  }));
  const auto started = start_afresh(request, sandbox, context);
  if (started) return context;
  best_effort(remove_context(request, sandbox, context));
  return fail(started.error());
}

}  // namespace

Result<> serve_code(const Request& request, const Sandbox& sandbox, Path path) {
  const Json body = TRY(read_object(request.exchange));
  const std::string route =
      cat(request.exchange.request.method, ' ', path[0], path.size() > 1 ? "/ID" : "",
          path.size() > 2 ? "/" + join(path.subspan(2), "/") : "");
  if (route == "POST execute") return execute(request, sandbox, body);
  Json answer = Json::object();
  if (route == "GET contexts") {
    answer = Json::array();
    for (const Context& context : contexts_of(sandbox)) answer.push_back(context.as_json());
  } else if (route == "POST contexts") {
    answer = TRY(create_context(request, sandbox, body)).as_json();
  } else if (route == "POST contexts/ID/restart") {
    TRY(start_afresh(request, sandbox, TRY(find_context(sandbox, path[1]))));
  } else if (route == "DELETE contexts/ID") {
    TRY(remove_context(request, sandbox, TRY(find_context(sandbox, path[1]))));
  } else {
    return not_served(route.substr(0, 200));
  }
  request.exchange.respond_json(200, answer);
  return {};
}

}  // namespace sandboxd::e2b
