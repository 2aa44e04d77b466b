#include "mcp/cluster/nodes.h"

#include <algorithm>
#include <future>
#include <ranges>
#include <thread>

#include "base/names.h"

namespace sandboxd::cluster {
namespace {

constexpr std::chrono::seconds kPollInterval{1};
constexpr Millis kTimeToConnect{3000};
// A node that has missed its last poll most likely will not answer now.
constexpr Millis kTimeToReconnect{500};
constexpr std::chrono::seconds kTimeToAnswer{5};
constexpr std::chrono::seconds kLongestSilence{10};
// Well under the time after which a server closes an idle connection.
constexpr std::chrono::seconds kLongestIdle{30};
constexpr std::size_t kMostIdleToANode = 8;
constexpr std::size_t kLargestAnswer = 32 * kMiB;

Result<HttpResponse> exchange_whole(mcp::HttpConnection& connection, const HttpRequest& request) {
  const Clock::time_point deadline = Clock::now() + kTimeToAnswer;
  TRY(connection.send_request(request));
  HttpResponse response = TRY(connection.read_response_head(deadline));
  while (response.body.size() <= kLargestAnswer) {
    const std::string piece = TRY(connection.read_response_piece(deadline));
    if (piece.empty()) return response;
    response.body += piece;
  }
  return invalid("its answer is too large");
}

std::vector<std::string> names_in(const auto& nodes) {
  const auto names = std::views::keys(nodes);
  return {names.begin(), names.end()};
}

// MCP and E2B's API put the message in different places.
std::string refusal_in(const HttpResponse& response) {
  constexpr std::size_t kLongestRefusal = 200;
  const Json body = parse_json(response.body).value_or(Json());
  const std::string message = text_member(body.contains("error") ? body["error"] : body, "message");
  return cat("status ", response.status, ", ", message.substr(0, kLongestRefusal));
}

// So that nodes that do not answer take the time of one.
void for_each_at_once(const std::vector<std::string>& names,
                      const std::function<void(const std::string&)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(names.size());
  for (const std::string& name : names)
    running.push_back(std::async([&work, &name] { work(name); }));
  for (std::future<void>& one : running) one.get();
}

}  // namespace

Failure unreachable(std::string_view node, std::string_view why) {
  return fail({ErrorKind::disconnected,
               cat("the node ", node, " does not answer", why.empty() ? "" : cat(" (", why, ')')),
               "nothing was done, so try again; its workspaces come back with it", EHOSTUNREACH});
}

Failure lost(std::string_view node) {
  return fail(
      {ErrorKind::disconnected, cat("the node ", node, " stopped answering during the call"),
       "it may have run, so look at its effects or the history before you try again", ECONNRESET});
}

Nodes::Nodes(Settings settings) : settings_(std::move(settings)) {
  read_list();
  std::thread([this] { keep_polling(); }).detach();
}

bool Nodes::is_draining() const {
  const std::scoped_lock lock(mutex_);
  return is_listed_as_draining_ || is_readable(settings_.drain_signal.get());
}

Result<> Nodes::check_in_service() const {
  const std::scoped_lock lock(mutex_);
  if (!retired_.contains(own_name()) &&
      std::ranges::none_of(nodes_, [](const auto& entry) { return entry.second.has_retired_us; }))
    return {};
  return fail({ErrorKind::disconnected, cat("the node ", own_name(), " has been retired"),
               "nothing was done, so try again at another; its operator should stop it",
               EHOSTUNREACH});
}

Result<Json> Nodes::own_status() const {
  const Load load = TRY(settings_.measure_load());
  // A workspace that runs counts twice.
  Json status{{"name", own_name()},
              {"draining", is_draining()},
              {"load", load.workspaces + load.running},
              {"known", Json::array()}};
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, node] : nodes_) status["known"].push_back(name);
  return status;
}

bool Nodes::answer_peer(HttpExchange& exchange) {
  const mcp::HttpHeaders& headers = exchange.request.headers;
  exchange.notes["from_node"] = headers.get(kFromHeader).substr(0, 64);
  // An engine may give one node's address to another.
  if (const std::string meant = headers.get(kToHeader); !meant.empty() && meant != own_name()) {
    exchange.refuse(kMisdirected, {.message = "this is the node " + own_name()});
    return true;
  }
  if (std::unique_lock lock(mutex_); retired_.contains(headers.get(kFromHeader))) {
    lock.unlock();
    exchange.refuse(kRetired, {.message = "the node that asks has been retired"});
    return true;
  }
  hear_of(headers.get(kFromHeader));
  if (exchange.request.path() != kStatusPath) return false;
  exchange.notes["route"] = "cluster";
  if (const auto status = own_status()) {
    exchange.respond_json(200, *status);
  } else {
    exchange.refuse(503, status.error());
  }
  return true;
}

Result<std::string> Nodes::owner_of(std::string_view tag) const {
  const auto has_tag = [&](const std::string& name) { return tag_of_node(name) == tag; };
  if (has_tag(own_name())) return own_name();
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, node] : nodes_) {
    if (node.tag == tag) return name;
  }
  if (const auto retired = std::ranges::find_if(retired_, has_tag); retired != retired_.end())
    return fail(ErrorKind::not_found,
                cat("that was on the node ", *retired, ", which has been retired"),
                "make a new workspace");
  return fail({ErrorKind::disconnected,
               cat("no node with the tag ", printable(tag), " is known here"),
               "check the id; if it is right, its node is away, so try again", EHOSTUNREACH});
}

std::vector<std::string> Nodes::answering() const {
  std::vector<std::string> names;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, node] : nodes_) {
    if (!node.missed_last_poll() || !node.idle.empty()) names.push_back(name);
  }
  return names;
}

bool Nodes::knows(const std::string& node) const {
  const std::scoped_lock lock(mutex_);
  return nodes_.contains(node);
}

bool Nodes::is_silent(const std::string& node) const {
  const std::scoped_lock lock(mutex_);
  const auto found = nodes_.find(node);
  return found == nodes_.end() || (found->second.missed_last_poll() &&
                                   Clock::now() - found->second.last_answer > kLongestSilence);
}

Result<Nodes::Connection> Nodes::open(const std::string& address, Millis patience) const {
  if (address.empty()) return invalid("it is not on the list of peers");
  return std::make_unique<mcp::HttpConnection>(TRY(mcp::ByteStream::to_peer(
      TRY(settings_.dialer.dial(address)), settings_.secret, Clock::now() + patience)));
}

Result<Nodes::Connection> Nodes::connect(const std::string& node) {
  std::unique_lock lock(mutex_);
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return unreachable(node, "it has been retired");
  for (auto& idle = found->second.idle; !idle.empty();) {
    auto [connection, since] = std::move(idle.back());
    idle.pop_back();
    // A node says nothing unasked, except by leaving.
    if (Clock::now() - since < kLongestIdle && !is_readable(connection->stream().socket()))
      return std::move(connection);
  }
  const std::string address = found->second.address;
  const Millis patience = found->second.missed_last_poll() ? kTimeToReconnect : kTimeToConnect;
  lock.unlock();
  auto opened = open(address, patience);
  if (opened) return opened;
  const ErrorKind kind = opened.error().kind;
  return unreachable(node, kind == ErrorKind::timeout || kind == ErrorKind::disconnected
                               ? ""
                               : opened.error().message);
}

void Nodes::give_back(const std::string& node, Connection connection) {
  connection->stream().interrupt_on(readable(-1));
  const std::scoped_lock lock(mutex_);
  const auto found = nodes_.find(node);
  if (found != nodes_.end() && connection->is_reusable() &&
      found->second.idle.size() < kMostIdleToANode)
    found->second.idle.emplace_back(std::move(connection), Clock::now());
}

void Nodes::address(HttpRequest& request, const std::string& node) const {
  request.headers.add(kFromHeader, own_name());
  request.headers.add(kToHeader, node);
  if (request.headers.get("host").empty()) request.headers.add("Host", "localhost");
}

Result<HttpResponse> Nodes::ask(const std::string& node, HttpRequest request) {
  address(request, node);
  Connection connection = TRY(connect(node));
  auto response = exchange_whole(*connection, request);
  if (!response) return unreachable(node, "");
  if (response->status == kMisdirected) return unreachable(node, "another node has its address");
  give_back(node, std::move(connection));
  return response;
}

Nodes::Answers Nodes::ask_all(
    const std::function<HttpRequest(const std::string& node)>& request_for) {
  Answers answers;
  std::unique_lock lock(mutex_);
  const std::vector<std::string> names = names_in(nodes_);
  for (const auto& [address, name] : discovered_) {
    if (name.empty()) answers.missing.push_back("at " + address);
  }
  if (!has_list_) {
    answers.missing.emplace_back("that is not listed yet");
    answers.reasons.push_back(cat("--peers has yet to list this node, ", own_name()));
  }
  lock.unlock();
  std::mutex adding;
  for_each_at_once(names, [&](const std::string& name) {
    auto response = ask(name, request_for(name));
    const std::scoped_lock turn(adding);
    if (response && response->status == 200) {
      answers.by_node[name] = std::move(*response);
    } else {
      answers.missing.push_back(name);
      if (response) answers.reasons.push_back(cat(name, " refuses: ", refusal_in(*response)));
    }
  });
  std::ranges::sort(answers.missing);
  return answers;
}

Json Nodes::take_status(const HttpResponse& response) {
  Json status = parse_json(response.body).value_or(Json());
  if (response.status != 200 || !check_name(text_member(status, "name"))) return {};
  for (const Json& name : member(status, "known")) {
    if (name.is_string()) hear_of(name);
  }
  return status;
}

void Nodes::hear_of(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (name == own_name() || nodes_.contains(name) || retired_.contains(name) || !check_name(name) ||
      nodes_.size() >= kMostNodes)
    return;
  const std::string tag = tag_of_node(name);
  if (tag == tag_of_node(own_name()) ||
      std::ranges::any_of(nodes_, [&](const auto& other) { return other.second.tag == tag; }))
    settings_.log("error", "same_tag",
                  {{"node", name},
                   {"message", "its handles look like another node's; give it another name"}});
  nodes_[name].tag = tag;
}

void Nodes::read_list() {
  std::set<std::string> heard_of;
  std::unique_lock lock(mutex_);
  for (const auto& [name, node] : nodes_) heard_of.insert(name);
  lock.unlock();
  const auto listing = settings_.dialer.list(heard_of);
  const std::string problem = listing ? listing->problem : listing.error().describe();
  if (std::exchange(list_problem_, problem) != problem && !problem.empty())
    settings_.log("warning", "peers_unreadable", {{"message", problem}});
  if (!listing) return;
  for (const std::string& name : listing->known) hear_of(name);
  lock.lock();
  has_list_ = listing->was_ever_read;
  retired_ = listing->retired;
  std::erase_if(nodes_, [&](const auto& entry) { return retired_.contains(entry.first); });
  const auto names = std::exchange(discovered_, {});
  std::map<std::string, std::string> addresses;
  is_listed_as_draining_ = false;
  for (const ListedPeer& peer : listing->peers) {
    const auto named = names.find(peer.address());
    if (peer.name.empty()) discovered_[peer.address()] = named == names.end() ? "" : named->second;
    addresses[peer.name.empty() ? discovered_[peer.address()] : peer.name] = peer.address();
    if (peer.name == own_name()) is_listed_as_draining_ = peer.is_draining;
  }
  for (auto& [name, node] : nodes_) {
    if (std::exchange(node.address, addresses[name]) != addresses[name]) node.idle.clear();
  }
}

void Nodes::poll(const std::string& node) {
  const auto response = ask(node, {"GET", kStatusPath});
  const bool answers = response && !take_status(*response).is_null();
  const std::scoped_lock lock(mutex_);
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return;
  Node& polled = found->second;
  polled.has_retired_us = response && response->status == kRetired;
  if (std::exchange(polled.answers, answers) != answers) {
    settings_.log(answers ? "info" : "warning", answers ? "node_answers" : "node_missing",
                  {{"node", node}, {"message", response ? "" : response.error().message}});
  }
  if (answers) polled.last_answer = Clock::now();
  if (answers) return;
  polled.idle.clear();
  // The address may be another node's by now.
  if (const auto named = discovered_.find(polled.address); named != discovered_.end())
    named->second.clear();
}

void Nodes::identify(const std::string& address) {
  HttpRequest request{"GET", kStatusPath};
  this->address(request, "");
  const auto connection = open(address, kTimeToConnect);
  const auto response =
      connection ? exchange_whole(**connection, request) : fail(connection.error());
  const std::string name = response ? text_member(take_status(*response), "name") : "";
  hear_of(name);
  const std::scoped_lock lock(mutex_);
  discovered_[address] = name;
  if (const auto found = nodes_.find(name); found != nodes_.end()) found->second.address = address;
}

void Nodes::keep_polling() {
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    read_list();
    std::vector<std::string> unnamed;
    std::unique_lock lock(mutex_);
    for (const auto& [address, name] : discovered_) {
      if (name.empty()) unnamed.push_back(address);
    }
    const std::vector<std::string> names = names_in(nodes_);
    lock.unlock();
    for_each_at_once(unnamed, [this](const std::string& address) { identify(address); });
    for_each_at_once(names, [this](const std::string& name) { poll(name); });
  }
}

void Nodes::count_forward(const char* outcome) {
  const std::scoped_lock lock(mutex_);
  ++forwards_[outcome];
}

std::string Nodes::as_prometheus() const {
  std::string text;
  const auto begin = [&](std::string_view name, std::string_view type, std::string_view help) {
    text += cat("# HELP sandboxd_cluster_", name, ' ', help, "\n# TYPE sandboxd_cluster_", name,
                ' ', type, '\n');
  };
  const auto gauge = [&](std::string_view name, std::string_view help, auto value) {
    begin(name, "gauge", help);
    text += cat("sandboxd_cluster_", name, ' ', value, '\n');
  };
  gauge("draining", "1 if this node takes no new workspace.", is_draining() ? 1 : 0);
  const std::scoped_lock lock(mutex_);
  gauge("nodes", "The nodes that this one knows, with itself.", nodes_.size() + 1);
  gauge("nodes_unreachable", "Those that missed their last poll.",
        std::ranges::count_if(nodes_,
                              [](const auto& entry) { return entry.second.missed_last_poll(); }));
  begin("forwards_total", "counter",
        "Requests that were passed to their owner, by how that ended.");
  for (const auto& [outcome, count] : forwards_)
    text += cat("sandboxd_cluster_forwards_total{outcome=\"", outcome, "\"} ", count, '\n');
  return text;
}

}  // namespace sandboxd::cluster
