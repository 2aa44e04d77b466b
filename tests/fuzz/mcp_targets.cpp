#include <sys/socket.h>

#include "base/files.h"
#include "base/names.h"
#include "mcp/analysis/cache.h"
#include "mcp/analysis/manifests/manifest.h"
#include "mcp/analysis/source/scanner.h"
#include "mcp/cluster/peer_list.h"
#include "mcp/plans/failing_tests.h"
#include "mcp/plans/plan_format.h"
#include "mcp/plans/plan_view.h"
#include "mcp/protocol/http_endpoint.h"
#include "tests/fuzz/targets.h"

namespace sandboxd::fuzz {
namespace {

const mcp::ServerDescription& echo_server() {
  using enum mcp::ParameterType;
  const std::vector<mcp::Parameter> scalars{{"s", string, "", false, {"a", "b"}, {"alias"}},
                                            {"i", integer},
                                            {"n", number},
                                            {"b", boolean},
                                            {"l", strings}};
  static const mcp::ServerDescription server{
      .tools = {{.name = "echo",
                 .parameters = {{.name = "o", .type = objects, .members = scalars}, scalars[0]},
                 .handler =
                     [](mcp::Call& call) {
                       call.report_progress("echoing");
                       return mcp::ToolResult{call.arguments};
                     }}},
      .resources = mcp::Resources{
          .list = [](mcp::Call& /*call*/,
                     const std::string& /*cursor*/) { return mcp::ResourcePage{}; },
          .read = [](mcp::Call& /*call*/,
                     const std::string& uri) { return mcp::ResourceContent{"text/plain", uri}; }}};
  return server;
}

// The first line is a file's name, and the rest its content.
std::pair<std::string, std::string_view> named_file(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  return {std::string(bytes.substr(0, end)), bytes.substr(std::min(end + 1, bytes.size()))};
}

}  // namespace

void json_rpc(std::string_view bytes) {
  mcp::Session session(echo_server());
  const mcp::Session::Channel channel{
      .send = [](const Json& reply) { require(reply.is_array() || reply["jsonrpc"] == "2.0"); }};
  for (const std::string_view line : split(bytes, '\n')) {
    const auto message = parse_json(line);
    if (auto work = message ? session.accept(*message, channel) : nullptr) work();
  }
}

void http_server(std::string_view bytes) {
  auto [ours, theirs] = make_socket_pair().value();
  require(set_nonblocking(ours.get()) && write_all(theirs.get(), bytes));
  shutdown(theirs.get(), SHUT_WR);
  mcp::HttpConnection connection{mcp::ByteStream(std::move(ours))};
  mcp::HttpEndpoint endpoint(echo_server());
  const mcp::ErrorBody error_body = [](unsigned /*status*/, const Error& error) {
    return Json(error.describe());
  };
  // More answers than this might fill the socket.
  for (int count = 0; count < 8 && (count == 0 || connection.is_reusable()); ++count) {
    mcp::HttpExchange exchange(connection, error_body, [] { return true; });
    auto head = connection.read_request_head(kNever);
    if (!head) return exchange.refuse_unreadable(head.error());
    exchange.request = std::move(*head);
    endpoint.serve(exchange);
    require(exchange.notes["status"] < 500);
  }
}

void manifest(std::string_view bytes) {
  const auto [name, content] = named_file(bytes);
  if (analysis::is_manifest(name)) best_effort(analysis::parse_manifest(name, content));
}

void source(std::string_view bytes) {
  static const analysis::Languages languages = analysis::Languages::load().value();
  const analysis::Cache cache(std::string(bytes), languages);
  const auto [name, content] = named_file(bytes);
  const analysis::Language* language = languages.of_file(name);
  if (language == nullptr) language = languages.of_script(content);
  if (language == nullptr) return;
  const analysis::Counts counts = analysis::scan_source(*language, content).counts;
  require(counts.code + counts.comments + counts.blanks <= std::ranges::count(content, '\n') + 1);
}

void peers_file(std::string_view bytes) {
  for (const cluster::ListedPeer& peer :
       cluster::PeerList::parse(bytes).value_or(cluster::PeerList{}).peers)
    require(check_name(peer.name) && !peer.host.empty());
  const std::string_view tag = node_tag_in(bytes);
  require(tag.empty() || tag.size() == kNodeTagSize);
}

void plan(std::string_view bytes) {
  best_effort(plans::failing_tests(bytes));
  const auto seen = plans::PlanWithStatus::of("plan", {{{.content = std::string(bytes)}}});
  if (!seen) return;
  require(plans::from_stored(plans::to_stored(seen->plan)) == seen->plan);
  best_effort(dump_json(plans::public_json(*seen, kKiB)));
  require(!plans::text_for_review(*seen).contains('\x1b'));
}

}  // namespace sandboxd::fuzz
