#include "mcp/protocol/session.h"

#include <sys/epoll.h>

namespace sandboxd::mcp {
namespace {

constexpr std::string_view kVersionWithBatches = "2025-03-26";
constexpr std::string_view kFirstVersionWithLinks = "2025-06-18";
constexpr std::size_t kLongestBatch = Session::kMostCalls;
constexpr std::size_t kLongestName = 100;
// The tools never change while a server runs.
constexpr int kCacheMilliseconds = 3'600'000;

constexpr const char* kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr const char* kClientKey = "io.modelcontextprotocol/clientInfo";
constexpr const char* kServerKey = "io.modelcontextprotocol/serverInfo";

bool is_valid_id(const Json& id) { return id.is_string() || id.is_number_integer(); }

Json capabilities(const ServerDescription& server) {
  Json offered{{"tools", Json::object()}, {"prompts", Json::object()}};
  if (server.resources) offered["resources"] = Json::object();
  return offered;
}

Json invalid_request(const Json& id, std::string message) {
  return response_to(is_valid_id(id) ? id : Json(),
                     rpc_failure(kInvalidRequest, std::move(message)));
}

// Returns a descriptor that becomes readable when `event` does or the socket's peer hangs up. It is
// invalid if it cannot be created.
Fd watch_hangup(int socket, const Fd& event) {
  Fd either(epoll_create1(EPOLL_CLOEXEC));
  epoll_event hangup{.events = EPOLLRDHUP};
  epoll_event raised{.events = EPOLLIN};
  if (epoll_ctl(either.get(), EPOLL_CTL_ADD, socket, &hangup) < 0 ||
      epoll_ctl(either.get(), EPOLL_CTL_ADD, event.get(), &raised) < 0)
    either.reset();
  return either;
}

Result<ToolResult> invoke(const Tool& tool, const Json& arguments, Call& call,
                          const Session::RunTool& run_tool) {
  call.arguments = TRY(check_arguments(tool.parameters, arguments));
  try {
    return run_tool ? run_tool(tool, call) : tool.handler(call);
  } catch (const std::exception& error) {
    return fail(ErrorKind::execution, cat(tool.name, " failed: ", error.what()));
  }
}

}  // namespace

const Tool* ServerDescription::find_tool(const std::string& wanted) const {
  const auto tool = std::ranges::find_if(tools, [&](const Tool& candidate) {
    return candidate.name == wanted || std::ranges::count(candidate.aliases, wanted) > 0;
  });
  return tool == tools.end() ? nullptr : &*tool;
}

bool Session::Peer::modern() const { return version == kModernVersion; }

std::string Session::version_in(const Json& message) {
  return text_member(member(member(message, "params"), "_meta"), kVersionKey);
}

bool Session::needs_no_handshake(const Json& message) {
  return version_in(message) == kModernVersion &&
         member(member(member(message, "params"), "_meta"), kCapabilitiesKey).is_object();
}

Session::Work Session::accept(const Json& message, const Channel& channel) {
  if (message.is_array()) return accept_batch(message, channel);
  Answer reply = answer(message);
  if (reply.now) channel.send(*reply.now);
  if (!reply.later) return {};
  return [&channel, later = std::move(reply.later)]() mutable {
    if (const auto response = later(channel)) channel.send(*response);
  };
}

Session::Work Session::accept_batch(const Json& batch, const Channel& channel) {
  if (!initialized_ || initialized_->version != kVersionWithBatches) {
    channel.send(invalid_request(
        Json(), cat("batches exist only in protocol version ", kVersionWithBatches)));
    return {};
  }
  if (batch.empty() || batch.size() > kLongestBatch) {
    channel.send(invalid_request(Json(), cat("a batch has 1 to ", kLongestBatch, " messages")));
    return {};
  }
  std::vector<Answer> replies;
  for (const Json& message : batch) {
    replies.push_back(
        member(message, "method") == "initialize"
            ? Answer{invalid_request(member(message, "id"), "initialize cannot be part of a batch")}
            : answer(message));
  }
  return [&channel, replies = std::move(replies)]() mutable {
    Json responses = Json::array();
    for (Answer& reply : replies) {
      if (auto response = reply.later ? reply.later(channel) : reply.now)
        responses.push_back(std::move(*response));
    }
    if (!responses.empty()) channel.send(responses);
  };
}

Session::Answer Session::answer(const Json& message) {
  const Json& id = member(message, "id");
  const Json& params = member(message, "params");
  if (member(message, "jsonrpc") != "2.0")
    return {invalid_request(id, "this is not a JSON-RPC 2.0 message")};
  if (!member(message, "method").is_string()) {
    if (!message.contains("result") && !message.contains("error"))
      return {invalid_request(id, "the method is missing, or is not a string")};
    consent_->take_response(message);
    return {};
  }
  const std::string method = text_member(message, "method");
  if (!message.contains("id")) {
    if (method == "notifications/cancelled") cancel(member(params, "requestId"));
    return {};
  }
  if (!is_valid_id(id)) return {invalid_request(id, "an id is a string or an integer")};
  if (!params.is_null() && !params.is_object()) {
    return {response_to(id, rpc_failure(kInvalidParams, "params must be an object"))};
  }
  const bool has_modern_meta = member(params, "_meta").contains(kVersionKey);
  if (method == "initialize" && !has_modern_meta) return {response_to(id, initialize(params))};
  if (method == "ping" && !has_modern_meta) return {response_to(id, Json::object())};

  const RpcResult<Peer> peer = identify(params);
  if (!peer) return {response_to(id, std::unexpected(peer.error()))};
  const bool is_for_resources = server_.resources && Resources::serves(method);
  if (method != "tools/call" && !is_for_resources)
    return {response_to(id, answer_at_once(method, params, *peer))};
  RpcResult<Answer> call = is_for_resources ? begin_resource_request(method, id, params, *peer)
                                            : begin_call(id, params, *peer);
  return call ? std::move(*call) : Answer{response_to(id, std::unexpected(call.error()))};
}

RpcResult<Session::Peer> Session::identify(const Json& params) const {
  const Json& meta = member(params, "_meta");
  const Json& version = member(meta, kVersionKey);
  if (initialized_ && (version.is_null() || version == initialized_->version)) return *initialized_;
  if (version.is_string() && version != kModernVersion)
    return std::unexpected(unsupported_version(version));
  if (!version.is_string() || !member(meta, kCapabilitiesKey).is_object()) {
    return rpc_failure(kInvalidParams, cat("send initialize first, or give _meta with ",
                                           kVersionKey, " and ", kCapabilitiesKey));
  }
  return Peer{version, text_member(member(meta, kClientKey), "name"),
              ConsentPrompter::can_ask(member(meta, kCapabilitiesKey))};
}

Json Session::initialize(const Json& params) {
  std::string version = text_member(params, "protocolVersion");
  if (!is_older_version(version)) version = kVersions[1];
  initialized_ = {version,
                  text_member(member(params, "clientInfo"), "name").substr(0, 2 * kLongestName),
                  ConsentPrompter::can_ask(member(params, "capabilities"))};
  return {{"protocolVersion", version},
          {"capabilities", capabilities(server_)},
          {"serverInfo", {{"name", server_.name}, {"version", server_.version}}},
          {"instructions", server_.instructions}};
}

RpcResult<Json> Session::answer_at_once(const std::string& method, const Json& params,
                                        const Peer& peer) const {
  Json result = Json::object();
  if (method == "tools/list") {
    if (!member(params, "cursor").is_null())
      return rpc_failure(kInvalidParams, "there is no such cursor");
    result["tools"] = Json::array();
    for (const Tool& tool : server_.tools) {
      if (tool.is_listed) result["tools"].push_back(describe(tool));
    }
  } else if (method == "prompts/list") {
    // There are no prompts, but clients ask anyway, and would show an error to their user.
    result["prompts"] = Json::array();
  } else if (method == "prompts/get") {
    return rpc_failure(kInvalidParams, "there is no such prompt");
  } else if (method == "server/discover" && peer.modern()) {
    result = {{"supportedVersions", kVersions},
              {"capabilities", capabilities(server_)},
              {"instructions", server_.instructions}};
  } else if (peer.modern() || (method != "logging/setLevel" && method != "ping")) {
    return rpc_failure(kMethodNotFound,
                       cat("there is no method '", method.substr(0, kLongestName), "'"));
  }
  if (peer.modern()) result.update({{"ttlMs", kCacheMilliseconds}, {"cacheScope", "private"}});
  return completed(std::move(result), peer);
}

Json Session::completed(Json result, const Peer& peer) const {
  if (peer.modern()) {
    result.emplace("resultType", "complete");
    result["_meta"][kServerKey] = {{"name", server_.name}, {"version", server_.version}};
  }
  return result;
}

RpcResult<Session::Answer> Session::begin_call(const Json& id, const Json& params,
                                               const Peer& peer) {
  const std::string name = text_member(params, "name");
  const Tool* tool = server_.find_tool(name);
  if (tool == nullptr) {
    return rpc_failure(kInvalidParams,
                       cat("there is no tool '", name.substr(0, kLongestName), "'"));
  }
  auto work = begin_work(
      id, params, peer,
      [tool](const Json& given, const Peer& client, Call& call, const Channel& channel) {
        return to_call_result(invoke(*tool, member(given, "arguments"), call, channel.run_tool),
                              client.version >= kFirstVersionWithLinks);
      });
  if (work) return std::move(*work);
  return Answer{response_to(id, completed(to_call_result(fail(work.error())), peer))};
}

RpcResult<Session::Answer> Session::begin_resource_request(const std::string& method,
                                                           const Json& id, const Json& params,
                                                           const Peer& peer) {
  auto work =
      begin_work(id, params, peer,
                 [this, method](const Json& given, const Peer& client, Call& call,
                                const Channel& /*channel*/) {
                   auto result = server_.resources->answer(
                       method, given, call, client.modern() ? kInvalidParams : kUnknownResource);
                   if (result && client.modern())
                     result->update({{"ttlMs", 0}, {"cacheScope", "private"}});
                   return result;
                 });
  if (work) return std::move(*work);
  return rpc_failure(kInternalError, work.error().describe());
}

Result<Session::Answer> Session::begin_work(const Json& id, const Json& params, const Peer& peer,
                                            Handler handler) {
  const std::scoped_lock lock(mutex_);
  if (running_.contains(id))
    return Answer{invalid_request(id, "a request with this id is still running")};
  if (running_.size() >= kMostCalls)
    return fail(ErrorKind::resource_limit, cat(kMostCalls, " calls are running already"),
                "wait for one to finish");
  auto cancellation = std::make_shared<const Fd>(TRY(make_event()));
  running_[id] = cancellation;
  return Answer{.later = [this, handler = std::move(handler), id, params, peer,
                          cancellation](const Channel& channel) {
    return run_work(handler, id, params, peer, *cancellation, channel);
  }};
}

std::optional<Json> Session::run_work(const Handler& handler, const Json& id, const Json& params,
                                      const Peer& peer, const Fd& cancellation,
                                      const Channel& channel) {
  const Json& token = member(member(params, "_meta"), "progressToken");
  int reports = 0;
  const Fd either = channel.hangup_cancels ? watch_hangup(channel.socket, cancellation) : Fd();
  Call call{.arguments = Json::object(),
            .client_name = peer.name,
            .cancellation = (either ? either : cancellation).get(),
            .is_retry = member(params, "requestState").is_string()};
  call.report_progress = [&](const std::string& message) {
    if (!is_valid_id(token) || !channel.streams || is_readable(call.cancellation)) return;
    channel.send(
        {{"jsonrpc", "2.0"},
         {"method", "notifications/progress"},
         {"params", {{"progressToken", token}, {"progress", ++reports}, {"message", message}}}});
  };
  Json interim;
  call.ask_person = [&](const Question& question) {
    if (!peer.can_be_asked) return Consent::cannot_ask;
    if (peer.modern()) return consent_->ask_by_retry(params, question, interim);
    if (!channel.streams) return Consent::cannot_ask;
    return consent_->ask_and_wait(channel.send, question, call, channel.socket);
  };
  RpcResult<Json> result;
  if (!is_readable(call.cancellation)) result = handler(params, peer, call, channel);
  if (!interim.is_null()) result = std::move(interim);
  const std::scoped_lock lock(mutex_);
  running_.erase(id);
  if (is_readable(call.cancellation)) return std::nullopt;
  if (result) result = completed(std::move(*result), peer);
  return response_to(id, std::move(result));
}

void Session::cancel(const Json& id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = running_.find(id); found != running_.end()) raise_event(*found->second);
}

std::string Session::terms() const {
  return initialized_ ? cat(initialized_->can_be_asked ? 'y' : 'n', initialized_->version) : "";
}

bool Session::resume(std::string_view terms) {
  if (terms.empty() || !is_older_version(std::string(terms.substr(1)))) return false;
  initialized_ = {.version = std::string(terms.substr(1)), .can_be_asked = terms[0] == 'y'};
  return true;
}

void Session::cancel_all() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, cancellation] : running_) raise_event(*cancellation);
}

}  // namespace sandboxd::mcp
