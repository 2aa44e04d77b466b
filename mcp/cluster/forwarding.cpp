#include "mcp/cluster/forwarding.h"

#include <poll.h>

#include <cerrno>

#include "mcp/http/relay.h"

namespace sandboxd::cluster {
namespace {

constexpr std::chrono::seconds kLongestUploadPause{75};
constexpr Millis kCheckInterval{250};

// One request on its way to a node.
class Forward {
 public:
  Forward(Nodes& nodes, HttpExchange& exchange, const std::string& node, const Forwarding& how,
          Nodes::Connection peer)
      : nodes_(nodes), exchange_(exchange), node_(node), how_(how), peer_(std::move(peer)) {}

  Result<bool> run() {
    TRY(send_request());
    peer_->stream().interrupt_on({client_.stream().socket(), POLLRDHUP, 0});
    HttpResponse head =
        TRY(patiently([&](Clock::time_point until) { return peer_->read_response_head(until); }));
    if (head.status == kMisdirected && !how_.is_web) {
      if (head.headers.get(kExpectsHeader).empty())
        return unreachable(node_, "another node has its address");
      return false;
    }
    // The owner has checked the credentials, so the connection need not give way to strangers.
    if (head.status < 400) best_effort(exchange_.trust());
    exchange_.notes["owner_request_id"] = head.headers.get("x-request-id");
    head.headers.remove("x-request-id");
    if (how_.is_web) {
      best_effort(mcp::relay_response(exchange_, *peer_, std::move(head)));
      return true;
    }
    const bool is_chunked = !head.headers.get("transfer-encoding").empty();
    for (const char* name : {"connection", "content-length", "transfer-encoding"})
      head.headers.remove(name);
    TRY(is_chunked ? pass_chunks(std::move(head)) : pass_whole(std::move(head)));
    if (has_sent_all_) nodes_.give_back(node_, std::move(peer_));
    return true;
  }

 private:
  // A call may take any time, for as long as its node answers the polls.
  template <class Read>
  auto patiently(const Read& read) -> decltype(read(kNever)) {
    while (true) {
      if (nodes_.is_stopping())
        return fail({ErrorKind::disconnected,
                     cat("the node ", nodes_.own_name(), ", which passed the call on, is stopping"),
                     lost(node_).error().remedy, ECONNRESET});
      auto outcome = read(Clock::now() + kCheckInterval);
      if (outcome || outcome.error().error_number == ECANCELED) return outcome;
      if (outcome.error().kind != ErrorKind::timeout || nodes_.is_silent(node_)) return lost(node_);
    }
  }

  Result<std::string> next_piece() {
    return patiently([&](Clock::time_point until) { return peer_->read_response_piece(until); });
  }

  // A failure to write is left for the read to find, since the node may have answered early.
  Result<> send_request() {
    const HttpRequest& original = exchange_.request;
    HttpRequest request = head_for_peer(original);
    nodes_.address(request, node_);
    if (!how_.expects.empty()) request.headers.add(kExpectsHeader, how_.expects);
    if (how_.is_web) {
      request.headers.add(kWebHeader, "1");
      request.headers.add("Connection",
                          original.headers.get("upgrade").empty() ? "close" : "Upgrade");
    }
    if (how_.has_body) {
      request.body = original.body;
      has_sent_all_ = peer_->send_request(request).has_value();
      return {};
    }
    const bool is_chunked = !original.headers.get("transfer-encoding").empty();
    const std::string length = original.headers.get("content-length");
    if (is_chunked || !length.empty())
      request.headers.add(is_chunked ? "Transfer-Encoding" : "Content-Length",
                          is_chunked ? "chunked" : length);
    if (!peer_->send_request_head(request)) return {};
    client_.stream().interrupt_on(readable(peer_->stream().socket()));
    auto sent = send_body(is_chunked);
    client_.stream().interrupt_on(readable(-1));
    return sent;
  }

  // The owner has the limits, and refuses a body that is too large.
  Result<> send_body(bool is_chunked) {
    while (!has_sent_all_ && !is_readable(peer_->stream().socket())) {
      const Clock::time_point deadline = Clock::now() + kLongestUploadPause;
      const auto piece = client_.read_body_piece(SIZE_MAX, deadline);
      if (!piece && piece.error().error_number == ECANCELED) break;
      if (!piece) return fail(piece.error().as(ErrorKind::invalid_argument));
      if (!(is_chunked ? peer_->send_chunk(*piece) : peer_->stream().write(*piece, deadline)))
        break;
      has_sent_all_ = piece->empty();
    }
    return {};
  }

  // It is held until it is whole, so that the client can be told if the node is lost meanwhile.
  Result<> pass_whole(HttpResponse response) {
    for (std::size_t known = SIZE_MAX;
         std::exchange(known, response.body.size()) != response.body.size();)
      response.body += TRY(next_piece());
    response.headers.remove("cache-control");
    exchange_.respond(std::move(response));
    return {};
  }

  Result<> pass_chunks(HttpResponse head) {
    TRY(client_.begin_chunks(exchange_.stamped(std::move(head))));
    for (std::string held;;) {
      const auto piece = next_piece();
      if (!piece && how_.last_event && client_.send_chunk(how_.last_event(piece.error())) &&
          client_.send_chunk(""))
        return fail(piece.error());
      if (!piece) {
        client_.close_after_response();
        return fail(piece.error());
      }
      if (piece->empty()) return client_.send_chunk("");
      held += *piece;
      // Half an event would spoil the last one.
      if (how_.last_event && !held.ends_with("\n\n")) continue;
      TRY(client_.send_chunk(std::exchange(held, {})));
    }
  }

  Nodes& nodes_;
  HttpExchange& exchange_;
  mcp::HttpConnection& client_ = exchange_.connection();
  const std::string& node_;
  const Forwarding& how_;
  Nodes::Connection peer_;
  bool has_sent_all_ = false;
};

}  // namespace

HttpRequest head_for_peer(const HttpRequest& request) {
  HttpRequest head{request.method, request.target, request.headers};
  for (const char* name :
       {"connection", "keep-alive", "expect", "content-length", "transfer-encoding", kFromHeader,
        kToHeader, kAsksHeader, kExpectsHeader, kWebHeader})
    head.headers.remove(name);
  return head;
}

Result<bool> forward(Nodes& nodes, HttpExchange& exchange, const std::string& node,
                     const Forwarding& how) {
  exchange.notes["node"] = node;
  auto peer = nodes.connect(node);
  auto outcome =
      peer ? Forward(nodes, exchange, node, how, std::move(*peer)).run() : fail(peer.error());
  if (outcome || !is_node_failure(outcome.error())) {
    nodes.count_forward("answered");
  } else {
    nodes.count_forward(may_have_run(outcome.error()) ? "lost" : "unreachable");
  }
  if (!outcome) exchange.notes["error"] = outcome.error().message;
  return outcome;
}

bool forward_web(Nodes& nodes, HttpExchange& exchange, std::string_view tag) {
  if (tag.empty() || is_from_peer(exchange)) return false;
  const auto node = nodes.owner_of(tag);
  if (node == nodes.own_name()) return false;
  exchange.notes["route"] = "web";
  const auto outcome =
      node ? forward(nodes, exchange, *node, {.is_web = true}) : fail(node.error());
  if (outcome || exchange.notes.contains("status")) return true;
  exchange.respond({outcome.error().kind == ErrorKind::not_found ? 410U : 503U,
                    {{{"Content-Type", "text/plain; charset=utf-8"}}},
                    outcome.error().describe() + "\n"});
  return true;
}

}  // namespace sandboxd::cluster
