#include "mcp/protocol/http_endpoint.h"

#include "base/base64.h"
#include "base/names.h"

namespace sandboxd::mcp {
namespace {

constexpr int kHeaderMismatch = -32020;
constexpr std::size_t kMostSessions = 1024;
constexpr std::size_t kSessionIdBytes = 16;
constexpr std::size_t kLongestNote = 100;

std::string decoded_header(std::string value) {
  constexpr std::string_view kStart = "=?base64?";
  constexpr std::string_view kEnd = "?=";
  if (value.size() < kStart.size() + kEnd.size() || !value.starts_with(kStart) ||
      !value.ends_with(kEnd))
    return value;
  const std::string_view encoded =
      std::string_view(value).substr(kStart.size(), value.size() - kStart.size() - kEnd.size());
  return from_base64(encoded).value_or("");
}

// A proxy may have routed or allowed the request by these headers, so they must match the body.
RpcResult<void> check_mirrored_headers(const HttpHeaders& headers, const Json& message) {
  const Json& params = member(message, "params");
  const std::string method = text_member(message, "method");
  std::vector<std::pair<const char*, std::string>> expected{{"mcp-method", method}};
  if (const std::string version = Session::version_in(message); !version.empty())
    expected.emplace_back("mcp-protocol-version", version);
  if (method == "tools/call") expected.emplace_back("mcp-name", text_member(params, "name"));
  if (method == "resources/read") expected.emplace_back("mcp-name", text_member(params, "uri"));
  for (const auto& [name, value] : expected) {
    const std::string given = headers.get(name);
    if ((name == std::string_view("mcp-name") ? decoded_header(given) : given) != value)
      return rpc_failure(
          kHeaderMismatch,
          cat("the header ", name, given.empty() ? " is missing" : " differs from the body"));
  }
  return {};
}

// Replies with plain JSON if there is only a response, and otherwise with server-sent events.
class Responder {
 public:
  explicit Responder(HttpExchange& exchange) : exchange_(exchange) {}

  // A message without a method is the final response, which finish() sends.
  void send(const Json& message) {
    if (!message.contains("method")) {
      response_ = message;
      return;
    }
    if (!std::exchange(streaming_, true)) {
      const HttpHeaders headers{{{"Content-Type", "text/event-stream"},
                                 {"Cache-Control", "no-store"},
                                 {"X-Accel-Buffering", "no"}}};
      sent_ = exchange_.connection().begin_chunks(exchange_.stamped({.headers = headers}));
    }
    send_event(message);
  }

  [[nodiscard]] const Json& response() const { return response_; }

  void finish(unsigned status, HttpHeaders headers) {
    if (streaming_) {
      if (!response_.is_null()) send_event(response_);
      if (sent_) sent_ = exchange_.connection().send_chunk({});
    } else if (response_.is_null()) {
      exchange_.respond({.status = 202});
    } else {
      exchange_.respond_json(status, response_, std::move(headers));
    }
  }

 private:
  void send_event(const Json& message) {
    if (sent_)
      sent_ = exchange_.connection().send_chunk(
          cat("event: message\ndata: ", dump_json(message), "\n\n"));
  }

  HttpExchange& exchange_;
  Json response_;
  bool streaming_ = false;
  Result<> sent_;
};

unsigned status_of(const Json& response, const Json& message, bool has_session) {
  const Json& code = member(member(response, "error"), "code");
  if (code == kInvalidRequest || code == kUnsupportedVersion) return 400;
  // Within a session, the client would take a 404 to mean that the session has ended.
  if (has_session || code.is_null()) return 200;
  if (code == kMethodNotFound) return 404;
  return Session::needs_no_handshake(message) ? 200 : 400;
}

void note_outcome(Json& notes, const Json& message, const Json& response) {
  if (message.contains("method"))
    notes["rpc"] = text_member(message, "method").substr(0, kLongestNote);
  if (member(message, "method") == "tools/call")
    notes["tool"] = text_member(member(message, "params"), "name").substr(0, kLongestNote);
  if (response.contains("error")) notes["error"] = member(response["error"], "message");
  const Json& failure = member(member(member(response, "result"), "structuredContent"), "error");
  if (failure.is_object()) notes["error"] = text_member(failure, "type").substr(0, kLongestNote);
  if (response.is_null() && message.contains("id") && message.contains("method"))
    notes["cancelled"] = true;
}

}  // namespace

void HttpEndpoint::serve(HttpExchange& exchange, const Session::RunTool& run_tool) {
  const HttpRequest& request = exchange.request;
  if (request.method == "DELETE" && !request.headers.get("mcp-session-id").empty()) {
    end_session(exchange);
  } else if (request.method != "POST") {
    exchange.refuse(405, {.message = "this endpoint takes each message as a POST"},
                    {{{"Allow", "POST, DELETE"}}});
  } else if (!lowercase(request.headers.get("content-type")).starts_with("application/json")) {
    exchange.refuse(415, {.message = "the Content-Type must be application/json"});
  } else if (exchange.read_body(kLargestMessage)) {
    post(exchange, run_tool);
  }
}

void HttpEndpoint::post(HttpExchange& exchange, const Session::RunTool& run_tool) {
  const HttpHeaders& headers = exchange.request.headers;
  const auto reject = [&](const Json& id, const RpcError& error) {
    exchange.notes["error"] = error.message;
    exchange.respond_json(400, response_to(id, std::unexpected(error)));
  };
  const auto parsed = parse_json(std::exchange(exchange.request.body, {}), kMostValues);
  if (!parsed) return reject({}, {kParseError, parsed.error().message});
  const Json& message = *parsed;
  const std::string version = headers.get("mcp-protocol-version");
  const std::string claimed = Session::version_in(message);
  const bool is_modern =
      version == kModernVersion || (!claimed.empty() && !is_older_version(claimed));
  if (is_modern && message.contains("id")) {
    if (const auto same = check_mirrored_headers(headers, message); !same)
      return reject(message["id"], same.error());
  }
  const bool opens = !is_modern && member(message, "method") == "initialize";
  if (!is_modern && !opens && !version.empty() && !is_older_version(version))
    return reject(member(message, "id"), unsupported_version(version));

  const bool has_session = !is_modern && !opens && !headers.get("mcp-session-id").empty();
  const auto session = has_session ? find_session(exchange)
                                   : std::make_shared<Session>(server_, opens ? nullptr : consent_);
  if (!session) return;
  Responder responder(exchange);
  const std::string accepted = headers.get("accept");
  const Session::Channel channel{.send = [&](const Json& reply) { responder.send(reply); },
                                 .streams = accepted.empty() ||
                                            accepted.contains("text/event-stream") ||
                                            accepted.contains("*/*"),
                                 .socket = exchange.connection().stream().socket(),
                                 .hangup_cancels = is_modern,
                                 .run_tool = run_tool};
  if (!handle(*session, session->accept(message, channel)) && responder.response().is_null()) {
    responder.send(response_to(
        member(message, "id"),
        rpc_failure(kInternalError, "the server is stopping, and has cancelled the call")));
  }
  if (message.is_array()) exchange.notes["messages"] = message.size();

  const Json& response = responder.response();
  HttpHeaders added;
  if (opens && response.contains("result")) added.add("Mcp-Session-Id", keep(session));
  note_outcome(exchange.notes, message, response);
  responder.finish(status_of(response, message, has_session), std::move(added));
}

bool HttpEndpoint::handle(Session& session, Session::Work work) {
  if (!work) return true;
  std::unique_lock lock(mutex_);
  if (stopped_) session.cancel_all();
  const auto place = at_work_.insert(at_work_.end(), &session);
  lock.unlock();
  const std::shared_ptr<void> listed(nullptr, [&](void* /*nothing*/) {
    const std::scoped_lock leaving(mutex_);
    at_work_.erase(place);
  });
  work();
  const std::scoped_lock reading(mutex_);
  return !stopped_;
}

void HttpEndpoint::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  for (Session* session : at_work_) session->cancel_all();
}

bool HttpEndpoint::only_ends_work(HttpExchange& exchange) {
  const HttpRequest& request = exchange.request;
  if (request.method != "POST") return request.method == "DELETE";
  const auto size = parse_number<std::size_t>(request.headers.get("content-length"));
  if (!size || *size > kKiB || !exchange.read_body(kKiB)) return false;
  const Json message = parse_json(request.body).value_or(Json());
  if (!message.is_object()) return false;
  return !message.contains("method") ||
         (message["method"] == "notifications/cancelled" && !message.contains("id"));
}

std::shared_ptr<Session> HttpEndpoint::find_session(HttpExchange& exchange) {
  const std::string id = exchange.request.headers.get("mcp-session-id");
  {
    const std::scoped_lock lock(mutex_);
    const auto found =
        std::ranges::find_if(sessions_, [&](const auto& entry) { return entry.first == id; });
    if (found != sessions_.end()) {
      sessions_.splice(sessions_.begin(), sessions_, found);
      if (found->second) return found->second;
    } else if (shares_sessions_ && id.size() > 2 * kSessionIdBytes) {
      auto session = std::make_shared<Session>(server_);
      if (session->resume(id.substr(2 * kSessionIdBytes))) {
        add_session(id, session);
        return session;
      }
    }
  }
  exchange.refuse(404, {.message = "there is no such session", .remedy = "send initialize again"});
  return nullptr;
}

void HttpEndpoint::add_session(const std::string& id, std::shared_ptr<Session> session) {
  if (sessions_.size() == kMostSessions) sessions_.pop_back();
  sessions_.emplace_front(id, std::move(session));
}

std::string HttpEndpoint::keep(std::shared_ptr<Session> session) {
  std::string id = random_hex(kSessionIdBytes) + (shares_sessions_ ? session->terms() : "");
  const std::scoped_lock lock(mutex_);
  add_session(id, std::move(session));
  return id;
}

void HttpEndpoint::end_session(HttpExchange& exchange) {
  const std::shared_ptr<Session> session = find_session(exchange);
  if (!session) return;
  session->cancel_all();
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [id, kept] : sessions_) {
      if (kept == session) kept.reset();
    }
    if (!shares_sessions_) sessions_.remove_if([](const auto& entry) { return !entry.second; });
  }
  exchange.respond({});
}

}  // namespace sandboxd::mcp
