#include "base/base64.h"
#include "base/names.h"
#include "mcp/cluster/forwarding.h"
#include "mcp/cluster/placement.h"
#include "mcp/cluster/routers.h"

namespace sandboxd::cluster {
namespace {

using Kind = e2b::Subject::Kind;

// The subjects of a search: what the request's head names, or a snapshot, whose name follows in
// Base64.
constexpr const char* kOwnSubject = "subject";
constexpr std::string_view kSnapshotSubject = "snapshot ";

class E2bRouter {
 public:
  E2bRouter(Nodes& nodes, HttpExchange& exchange, e2b::Front& front)
      : nodes_(nodes), exchange_(exchange), front_(front) {}

  Result<> route() {
    e2b::ClusterView view{.is_draining = nodes_.is_draining()};
    if (const std::string asked = exchange_.request.headers.get(kAsksHeader);
        is_from_peer(exchange_) && !asked.empty()) {
      const std::string name = asked.starts_with(kSnapshotSubject)
                                   ? TRY(from_base64(asked.substr(kSnapshotSubject.size())))
                                   : "";
      answer_search(nodes_, exchange_, front_.holds(exchange_, name));
      return {};
    }
    // The response to HEAD has a length and no body, and no such call is served anywhere.
    if (!is_from_peer(exchange_) && exchange_.request.method != "HEAD") {
      const std::string node = TRY(choose(e2b::Subject::of(exchange_.request)));
      if (node != nodes_.own_name()) {
        const Result<bool> passed = forward(nodes_, exchange_, node, {.has_body = has_body_});
        return passed ? Result<>() : fail(passed.error());
      }
      view.list_elsewhere = [this] { return list_elsewhere(); };
    }
    front_.serve(exchange_, view);
    return {};
  }

 private:
  Result<std::string> choose(const e2b::Subject& subject) {
    if (subject.kind == Kind::creation) return place_sandbox();
    if (subject.kind == Kind::snapshot) return find_snapshot(subject.id);
    if (subject.kind != Kind::sandbox) return nodes_.own_name();
    if (const std::string_view tag = node_tag_in(subject.id); !tag.empty())
      return nodes_.owner_of(tag);
    // A signed URL names no sandbox, and one that is older than the cluster names no node.
    const bool is_signed =
        subject.id.empty() && !e2b::Query::of(exchange_.request)["signature"].empty();
    if ((!is_signed && !is_random_id(subject.id, "ws")) || TRY(front_.holds(exchange_, "")) != 0)
      return nodes_.own_name();
    const Search search = search_nodes(nodes_, exchange_.request, kOwnSubject, 0);
    if (!search.holder.empty()) return search.holder;
    TRY(search.check_complete());
    return nodes_.own_name();
  }

  // A name stands for the newest snapshot that has it, so all nodes must answer.
  Result<std::string> find_snapshot(const std::string& id_or_name) {
    constexpr std::size_t kLongestName = 255;
    if (const std::string_view tag = node_tag_in(id_or_name); !tag.empty())
      return nodes_.owner_of(tag);
    if (id_or_name.empty() || id_or_name.size() > kLongestName ||
        e2b::is_template(front_.settings(), id_or_name))
      return nodes_.own_name();
    const Search search =
        search_nodes(nodes_, exchange_.request, cat(kSnapshotSubject, to_base64(id_or_name)),
                     TRY(front_.holds(exchange_, id_or_name)));
    TRY(search.check_complete());
    return search.holder.empty() ? nodes_.own_name() : search.holder;
  }

  Result<std::string> place_sandbox() {
    const e2b::Principal principal = TRY(front_.authenticate(exchange_));
    const Json body = TRY(e2b::read_object(exchange_));
    exchange_.request.body = dump_json(body);
    has_body_ = true;
    const std::string name = text_member(body, "templateID");
    // A sandbox that is made from a snapshot stays with it.
    if (!e2b::is_template(front_.settings(), name)) return find_snapshot(name);
    const std::string key = exchange_.request.headers.get("idempotency-key");
    if (key.empty()) return choose_node(nodes_);
    const Search search =
        search_nodes(nodes_, exchange_.request, kOwnSubject, TRY(front_.holds(exchange_, "")));
    return search.holder.empty() ? search.place(key) : search.holder;
  }

  e2b::ClusterView::Page list_elsewhere() {
    const Nodes::Answers answers = nodes_.ask_all(
        [&](const std::string& /*node*/) { return head_for_peer(exchange_.request); });
    e2b::ClusterView::Page page{.missing_nodes = answers.missing};
    for (const auto& [node, response] : answers.by_node) {
      for (Json& entry : parse_json(response.body).value_or(Json()))
        page.entries.push_back(std::move(entry));
      page.has_more = page.has_more || !response.headers.get("x-next-token").empty();
    }
    return page;
  }

  Nodes& nodes_;
  HttpExchange& exchange_;
  e2b::Front& front_;
  bool has_body_ = false;
};

}  // namespace

void route_e2b(Nodes& nodes, HttpExchange& exchange, e2b::Front& front) {
  const e2b::Protocol protocol = e2b::Front::prepare(exchange);
  const auto routed = E2bRouter(nodes, exchange, front).route();
  // A stream that has begun is left cut off, since half of a frame may have been sent.
  if (!routed && !exchange.notes.contains("status"))
    e2b::refuse(exchange, protocol, routed.error());
}

}  // namespace sandboxd::cluster
