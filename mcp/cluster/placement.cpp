#include "mcp/cluster/placement.h"

#include <algorithm>
#include <cerrno>

#include "base/names.h"
#include "base/tokens.h"
#include "mcp/cluster/forwarding.h"

namespace sandboxd::cluster {
namespace {

Failure all_are_draining() {
  return fail(
      {ErrorKind::disconnected, "every node that answers is draining", "try again", EHOSTUNREACH});
}

}  // namespace

Result<> Search::check_complete() const {
  if (missing.empty()) return {};
  return unreachable(join(missing, " and the node "),
                     reasons.empty() ? "and it may have what was asked for" : join(reasons, "; "));
}

// Rendezvous hashing.
Result<std::string> Search::place(std::string_view name) const {
  TRY(check_complete());
  if (open.empty()) return all_are_draining();
  return std::ranges::max(open, {},
                          [&](const std::string& node) { return derive_token(name, node); });
}

Search search_nodes(Nodes& nodes, const HttpRequest& request, const std::string& subject,
                    std::int64_t own_answer) {
  HttpRequest question = head_for_peer(request);
  question.headers.add(kAsksHeader, subject);
  const Nodes::Answers answers =
      nodes.ask_all([&](const std::string& /*node*/) { return question; });
  Search search{.missing = answers.missing, .reasons = answers.reasons};
  std::map<std::string, Json> statuses{
      {nodes.own_name(), {{"holds", own_answer}, {"draining", nodes.is_draining()}}}};
  for (const auto& [node, response] : answers.by_node) statuses[node] = nodes.take_status(response);
  std::int64_t newest = 0;
  for (const auto& [node, status] : statuses) {
    const auto holds = signed_value(member(status, "holds"));
    if (!holds) search.missing.push_back(node);
    if (holds > newest) search.holder = node;
    newest = std::max(newest, holds.value_or(0));
    if (member(status, "draining") == false) search.open.push_back(node);
    // A peer may know a node that went away before this one started.
    for (const Json& other : member(status, "known")) {
      if (other.is_string() && !statuses.contains(other) && nodes.knows(other) &&
          std::ranges::count(search.missing, other.get<std::string>()) == 0)
        search.missing.push_back(other);
    }
  }
  return search;
}

void answer_search(Nodes& nodes, HttpExchange& exchange, const Result<std::int64_t>& answer) {
  auto status = answer ? nodes.own_status() : fail(answer.error());
  if (!status) return exchange.refuse(503, status.error());
  (*status)["holds"] = *answer;
  exchange.respond_json(200, *status);
}

Result<std::string> choose_node(Nodes& nodes) {
  std::vector<std::string> names = nodes.answering();
  names.push_back(nodes.own_name());
  const std::string salt = random_hex(8);
  std::ranges::sort(names, {}, [&](const std::string& name) { return derive_token(salt, name); });
  const auto status_of = [&](const std::string& name) {
    if (name == nodes.own_name()) return nodes.own_status().value_or(Json());
    const auto response = nodes.ask(name, {"GET", kStatusPath});
    return response ? nodes.take_status(*response) : Json();
  };
  std::vector<std::pair<std::uint64_t, std::string>> open;
  for (auto name = names.begin(); name != names.end() && open.size() < 2; ++name) {
    const Json status = status_of(*name);
    if (member(status, "draining") == false)
      open.emplace_back(unsigned_value(member(status, "load")).value_or(0), *name);
  }
  if (open.empty()) return all_are_draining();
  // A tie goes to the first, and so is settled at random.
  return open.front().first <= open.back().first ? open.front().second : open.back().second;
}

}  // namespace sandboxd::cluster
