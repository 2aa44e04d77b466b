// The other nodes of the cluster, and the connections to them. docs/cluster.md has the design.
#pragma once

#include <atomic>
#include <cerrno>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ipc/messages.h"
#include "mcp/cluster/dialer.h"
#include "mcp/http/http_server.h"

namespace sandboxd::cluster {

using mcp::HttpExchange;
using mcp::HttpRequest;
using mcp::HttpResponse;

// Nodes of neighbouring releases serve together, so these names and the keys of a node's status
// may only be added to. The headers count only on a connection from a peer.
inline constexpr const char* kStatusPath = "/cluster/node";
inline constexpr const char* kFromHeader = "sandbox-from";
inline constexpr const char* kToHeader = "sandbox-to";
// The request is not to be served. The answer is the node's status, with `holds` for this subject.
inline constexpr const char* kAsksHeader = "sandbox-asks";
// The request is to be served only by a node that holds this subject.
inline constexpr const char* kExpectsHeader = "sandbox-expects";
// The request came to the port for web apps.
inline constexpr const char* kWebHeader = "sandbox-web";
// This is another node than was meant, or it lacks what was expected. Nothing has been done.
inline constexpr unsigned kMisdirected = 421;

// The node that asks has been retired.
inline constexpr unsigned kRetired = 410;

// The request has not reached the node.
[[nodiscard]] Failure unreachable(std::string_view node, std::string_view why);
// The request has reached the node, which may have acted on it.
[[nodiscard]] Failure lost(std::string_view node);
[[nodiscard]] inline bool may_have_run(const Error& error) {
  return error.error_number == ECONNRESET;
}
[[nodiscard]] inline bool is_node_failure(const Error& error) {
  return may_have_run(error) || error.error_number == EHOSTUNREACH;
}

[[nodiscard]] inline bool is_from_peer(const HttpExchange& exchange) {
  return exchange.connection().stream().is_peer();
}

// Safe from any thread. It must outlive the thread that it starts, as a server's does.
class Nodes {
 public:
  struct Settings {
    std::string name;
    Dialer dialer;
    mcp::SharedSecret secret;
    // Readable once the operator has told this node to drain.
    Fd drain_signal;
    std::function<Result<Load>()> measure_load;
    std::function<void(const char* level, const char* event, Json details)> log;
  };

  using Connection = std::unique_ptr<mcp::HttpConnection>;

  struct Answers {
    std::map<std::string, HttpResponse> by_node;
    // Those that gave no answer, or not the status 200.
    std::vector<std::string> missing;
    // What is known of why, such as a node's refusal.
    std::vector<std::string> reasons;
  };

  explicit Nodes(Settings settings);

  [[nodiscard]] const std::string& own_name() const { return settings_.name; }
  [[nodiscard]] const mcp::SharedSecret& secret() const { return settings_.secret; }
  [[nodiscard]] bool is_draining() const;
  // Fails if the list or a peer says that this node is retired. The others then use its names
  // again.
  [[nodiscard]] Result<> check_in_service() const;
  // Makes the requests that are being forwarded give up.
  void stop() { is_stopping_ = true; }
  [[nodiscard]] bool is_stopping() const { return is_stopping_; }
  // Its name, whether it drains, its load, and the nodes that it knows.
  [[nodiscard]] Result<Json> own_status() const;
  // Answers a peer's request, unless it is one to serve as a client's.
  [[nodiscard]] bool answer_peer(HttpExchange& exchange);

  // The node that this tag of a handle stands for. An unknown one may be a node that is away.
  [[nodiscard]] Result<std::string> owner_of(std::string_view tag) const;
  // The other nodes that answered when they were last polled.
  [[nodiscard]] std::vector<std::string> answering() const;
  [[nodiscard]] bool knows(const std::string& node) const;
  // It has answered no poll for so long that a request to it is given up.
  [[nodiscard]] bool is_silent(const std::string& node) const;

  Result<Connection> connect(const std::string& node);
  void give_back(const std::string& node, Connection connection);
  // Sets the headers that every request to a peer has.
  void address(HttpRequest& request, const std::string& node) const;
  // These two are for requests that may be sent twice.
  Result<HttpResponse> ask(const std::string& node, HttpRequest request);
  Answers ask_all(const std::function<HttpRequest(const std::string& node)>& request_for);
  // Gives nothing unless it is a status. It notes the nodes that the status names.
  Json take_status(const HttpResponse& response);

  void count_forward(const char* outcome);
  [[nodiscard]] std::string as_prometheus() const;

 private:
  struct Node {
    std::string tag;
    std::string address;
    // Nothing until it has been polled.
    std::optional<bool> answers;
    Clock::time_point last_answer = Clock::now();
    bool has_retired_us = false;

    [[nodiscard]] bool missed_last_poll() const { return !answers.value_or(true); }
    // With the time since which each has been idle.
    std::vector<std::pair<Connection, Clock::time_point>> idle;
  };

  Result<Connection> open(const std::string& address, Millis patience) const;
  void hear_of(const std::string& name);
  void read_list();
  void poll(const std::string& node);
  void identify(const std::string& address);
  [[noreturn]] void keep_polling();

  const Settings settings_;
  std::atomic<bool> is_stopping_ = false;
  mutable std::mutex mutex_;
  // All that are known, whether they have an address or not.
  std::map<std::string, Node> nodes_;
  // The addresses that DNS gave, each with its node's name once that is known.
  std::map<std::string, std::string> discovered_;
  std::set<std::string> retired_;
  std::string list_problem_;
  bool has_list_ = false;
  bool is_listed_as_draining_ = false;
  std::map<std::string, std::uint64_t> forwards_{{"answered", 0}, {"unreachable", 0}, {"lost", 0}};
};

}  // namespace sandboxd::cluster
