#include <algorithm>
#include <optional>

#include "base/names.h"
#include "mcp/cluster/forwarding.h"
#include "mcp/cluster/listings.h"
#include "mcp/cluster/placement.h"
#include "mcp/cluster/routers.h"
#include "mcp/tools/call_result.h"

namespace sandboxd::cluster {
namespace {

// The subjects of a search. Each but the first is followed by a name.
constexpr std::string_view kDefaultSubject = "default";
constexpr std::string_view kWorkspaceSubject = "workspace ";
constexpr std::string_view kPlanSubject = "plan ";
constexpr std::string_view kCreatingTool = "create_sandbox_workspace";

struct Destination {
  std::string node;
  // Set if the node is only remembered to have it.
  std::string expects;
};

mcp::ToolResult as_result(const Error& error) {
  mcp::ToolResult result{.error = error};
  if (is_node_failure(error))
    result.error_details = {{"type", "NodeUnavailableError"},
                            {"may_have_run", may_have_run(error)}};
  return result;
}

// The response that gives this error to a message, or to each of a batch.
Json failure_for(const Json& message, const Error& error) {
  if (message.is_array()) {
    Json responses = Json::array();
    for (const Json& one : message) {
      if (one.contains("id") && one.contains("method"))
        responses.push_back(failure_for(one, error));
    }
    return responses;
  }
  const Json& id = member(message, "id");
  if (member(message, "method") != "tools/call")
    return mcp::response_to(id, mcp::rpc_failure(mcp::kInternalError, error.describe(),
                                                 as_result(error).error_details));
  Json result = mcp::to_call_result(as_result(error));
  if (mcp::Session::needs_no_handshake(message)) result["resultType"] = "complete";
  return mcp::response_to(id, std::move(result));
}

// It cancels a call, or answers one's question. Nothing says which node has that call.
bool is_for_a_running_call(const Json& message) {
  return message.is_object() &&
         (!message.contains("method") || message["method"] == "notifications/cancelled");
}

Failure name_is_taken(const std::string& name) {
  return fail(ErrorKind::conflict,
              cat("a workspace called '", name, "' exists already, or is being made"),
              "choose another name, or remove that one");
}

class McpRouter {
 public:
  McpRouter(Nodes& nodes, HttpExchange& exchange, const McpClient& client)
      : nodes_(nodes), exchange_(exchange), client_(client) {}

  void serve_peer() {
    const mcp::HttpHeaders& headers = exchange_.request.headers;
    if (const std::string subject = headers.get(kAsksHeader); !subject.empty())
      return answer_search(nodes_, exchange_, holds(subject));
    const std::string expected = headers.get(kExpectsHeader);
    if (expected.empty() || holds(expected) != 0) return serve_here();
    if (exchange_.read_body(mcp::kLargestMessage))
      exchange_.respond({kMisdirected, {{{kExpectsHeader, expected}}}});
  }

  void serve_client() {
    const HttpRequest& request = exchange_.request;
    if (request.method == "POST" && !exchange_.read_body(mcp::kLargestMessage)) return;
    const Json message = parse_json(request.body, mcp::kMostValues).value_or(Json());
    const Result<> routed = route(message);
    if (!routed && !exchange_.notes.contains("status")) {
      exchange_.notes["error"] = routed.error().message;
      exchange_.respond_json(200, failure_for(message, routed.error()));
    }
    if (request.headers.get("mcp-session-id").empty() || exchange_.notes.value("status", 0) >= 400)
      return;
    if (request.method == "DELETE") tell_all("");
    for (const Json& one : message.is_array() ? message : Json::array({message})) {
      if (is_for_a_running_call(one)) {
        tell_all(dump_json(one));
      } else if (!routed && nodes_.is_stopping() && one.contains("id")) {
        // In a session, a closed connection cancels nothing.
        tell_all(dump_json({{"jsonrpc", "2.0"},
                            {"method", "notifications/cancelled"},
                            {"params", {{"requestId", one["id"]}}}}));
      }
    }
  }

 private:
  void tell_all(std::string body) {
    HttpRequest request = head_for_peer(exchange_.request);
    request.body = std::move(body);
    nodes_.ask_all([&](const std::string& /*node*/) { return request; });
  }

  void serve_here() {
    client_.endpoint.serve(
        exchange_, [this](const mcp::Tool& tool, mcp::Call& call) -> Result<mcp::ToolResult> {
          if (tool.name == kCreatingTool) return create_here(tool, call);
          if (is_from_peer(exchange_) || !lists_all_nodes(tool, call.arguments))
            return tool.handler(call);
          return list_all_nodes(nodes_, exchange_.request, tool, call);
        });
  }

  // A fork stays with its original, so two nodes may be asked for one name at once. Each claims
  // the name before it searches, so at least one of them sees the other.
  Result<mcp::ToolResult> create_here(const mcp::Tool& tool, mcp::Call& call) {
    if (nodes_.is_draining())
      return fail(ErrorKind::conflict,
                  cat("the node ", nodes_.own_name(), " is draining, and takes no new workspace"),
                  "make one that is no fork");
    const std::string name = text_member(call.arguments, "workspace_id");
    if (!check_name(name) || is_random_id(name, "ws")) return tool.handler(call);
    const std::string subject = subject_of(name);
    if (TRY(client_.link.has_workspace(subject.substr(kWorkspaceSubject.size()))))
      return tool.handler(call);
    const std::shared_ptr<void> claim = client_.whereabouts.claim(subject);
    const Search search = search_nodes(nodes_, exchange_.request, subject, 0);
    if (!search.holder.empty()) return name_is_taken(name);
    if (const auto complete = search.check_complete(); !complete)
      return as_result(complete.error());
    return tool.handler(call);
  }

  Result<> route(const Json& message) {
    const auto last_event = [&](const Error& error) {
      return cat("event: message\ndata: ", dump_json(failure_for(message, error)), "\n\n");
    };
    // A batch has several subjects, and a node checks only one.
    for (trusts_memory_ = !message.is_array();; trusts_memory_ = false) {
      const Destination to = TRY(destination_of(message)).value_or(here());
      if (to.node == nodes_.own_name()) break;
      if (TRY(forward(nodes_, exchange_, to.node,
                      {.has_body = true, .expects = to.expects, .last_event = last_event})))
        return {};
      client_.whereabouts.note(to.expects, "");
    }
    serve_here();
    return {};
  }

  [[nodiscard]] Destination here() const { return {nodes_.own_name()}; }

  // Nothing if any node will do.
  Result<std::optional<Destination>> destination_of(const Json& message) {
    if (message.is_array()) return destination_of_batch(message);
    const std::string method = text_member(message, "method");
    const Json& params = member(message, "params");
    if (!message.contains("id")) return std::nullopt;
    if (method == "resources/list") return TRY(find_workspace(""));
    if (const std::string uri = text_member(params, "uri");
        method == "resources/read" && uri.starts_with(mcp::kArtifactScheme)) {
      const std::string path = uri.substr(mcp::kArtifactScheme.size());
      return path.starts_with('/') || path.empty()
                 ? here()
                 : TRY(find_workspace(path.substr(0, path.find('/'))));
    }
    const mcp::Tool* tool =
        method == "tools/call" ? client_.server.find_tool(text_member(params, "name")) : nullptr;
    const auto arguments =
        tool == nullptr ? invalid("")
                        : mcp::check_arguments(tool->parameters, member(params, "arguments"));
    if (!arguments) return std::nullopt;
    return TRY(destination_of_call(*tool, *arguments));
  }

  Result<std::optional<Destination>> destination_of_batch(const Json& batch) {
    std::optional<Destination> common;
    for (const Json& message : batch.size() <= mcp::Session::kMostCalls ? batch : Json::array()) {
      const auto one = message.is_object() ? TRY(destination_of(message)) : std::nullopt;
      if (one && common && one->node != common->node)
        return invalid("this batch has calls for several nodes", "send them one by one");
      if (one) common = one;
    }
    return common;
  }

  Result<Destination> destination_of_call(const mcp::Tool& tool, const Json& arguments) {
    const std::string workspace = text_member(arguments, "workspace_id");
    const std::string other = text_member(arguments, "from_workspace");
    if (lists_all_nodes(tool, arguments)) return here();
    if (tool.name == kCreatingTool) return place_workspace(workspace, other);
    const std::string handle =
        text_member(arguments, tool.name == "manage_job" ? "job_id" : "plan_id");
    if (!handle.empty() && member(arguments, "action") != "list") {
      if (!node_tag_in(handle).empty())
        return Destination{TRY(nodes_.owner_of(node_tag_in(handle)))};
      // A plan may be older than the cluster, and no job is.
      return is_random_id(handle, "plan") ? find_by_search(cat(kPlanSubject, handle), false)
                                          : here();
    }
    if (std::ranges::count(tool.parameters, "workspace_id", &mcp::Parameter::name) == 0)
      return here();
    if (other.empty()) return find_workspace(workspace);
    trusts_memory_ = false;
    Destination into = TRY(find_workspace(workspace));
    if (TRY(find_workspace(other)).node == into.node || !was_found_) return into;
    return fail(ErrorKind::conflict, "the two workspaces are on different nodes",
                "merge only forks, which stay on the node of their original");
  }

  Result<Destination> place_workspace(const std::string& name, const std::string& original) {
    if (name.empty() && original.empty()) return Destination{TRY(choose_node(nodes_))};
    if (name.empty()) return find_workspace(original);
    if (!check_name(name) || is_random_id(name, "ws")) return here();
    trusts_memory_ = false;
    Destination named = TRY(find_by_search(subject_of(name), original.empty()));
    if (original.empty()) return named;
    if (was_found_) return name_is_taken(name);
    return find_workspace(original);
  }

  [[nodiscard]] std::string subject_of(const std::string& name) const {
    return cat(kWorkspaceSubject,
               client_.link.named_workspace({.arguments = {{"workspace_id", name}}}));
  }

  Result<Destination> find_workspace(const std::string& id) {
    was_found_ = !node_tag_in(id).empty();
    if (was_found_) return Destination{TRY(nodes_.owner_of(node_tag_in(id)))};
    if (id.empty()) return find_by_search(std::string(kDefaultSubject), true);
    return check_name(id) ? find_by_search(subject_of(id), false) : here();
  }

  // If no node has it, this one is the place to say so, unless the call `makes` it.
  Result<Destination> find_by_search(const std::string& subject, bool makes) {
    was_found_ = true;
    if (const std::string node = client_.whereabouts.find(subject);
        trusts_memory_ && nodes_.knows(node))
      return Destination{node, subject};
    if (TRY(holds(subject)) != 0) return here();
    const Search search = search_nodes(nodes_, exchange_.request, subject, 0);
    client_.whereabouts.note(subject, search.holder);
    if (!search.holder.empty()) return Destination{search.holder};
    was_found_ = false;
    if (const auto complete = search.check_complete(); !complete)
      return fail(
          complete.error().with_remedy("try again, or go on in a new workspace with no name"));
    return makes ? Destination{TRY(search.place(cat(client_.key_name, ' ', subject)))} : here();
  }

  Result<std::int64_t> holds(std::string_view subject) const {
    if (subject.starts_with(kPlanSubject)) {
      const ReadClientFilesRequest request{std::string(subject.substr(kPlanSubject.size()))};
      const auto found = client_.link.ask<ClientFiles>({}, request);
      // A viewer may read no plan.
      if (!found && found.error().kind == ErrorKind::security) return 0;
      return TRY(found).files.empty() ? 0 : 1;
    }
    const std::string name(
        subject.starts_with(kWorkspaceSubject) ? subject.substr(kWorkspaceSubject.size()) : "");
    if (name.empty() && subject != kDefaultSubject)
      return invalid("this node knows no such subject");
    // A claim ends only after the workspace is made, so it is looked at first.
    if (client_.whereabouts.is_claimed(std::string(subject))) return 1;
    return TRY(client_.link.has_workspace(name)) ? 1 : 0;
  }

  Nodes& nodes_;
  HttpExchange& exchange_;
  const McpClient& client_;
  bool trusts_memory_ = true;
  // Whether what was last looked for exists, as far as is known.
  bool was_found_ = false;
};

}  // namespace

void route_mcp(Nodes& nodes, HttpExchange& exchange, const McpClient& client) {
  McpRouter router(nodes, exchange, client);
  is_from_peer(exchange) ? router.serve_peer() : router.serve_client();
}

}  // namespace sandboxd::cluster
