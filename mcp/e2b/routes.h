// The handlers of E2B's API, by family. Each answers its request, or returns the error to answer.
#pragma once

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/e2b/processes.h"
#include "mcp/e2b/responses.h"
#include "mcp/e2b/sandboxes.h"
#include "mcp/python/kernel.h"

namespace sandboxd::e2b {

// What the operator's options say.
struct Settings {
  Limits limits;
  bool has_network = false;
  bool as_root = false;
  // The names of images.
  std::vector<std::string> templates;
  python::Settings python;
  // A port's host name is PORT-ID.DOMAIN.
  std::string domain;
};

// What a node of a cluster adds to a request.
struct ClusterView {
  struct Page {
    Json entries = Json::array();
    bool has_more = false;
    std::vector<std::string> missing_nodes;
  };

  // If set, it asks the other nodes for the listing that the request asks for.
  std::function<Page()> list_elsewhere;
  bool is_draining = false;
};

struct Request {
  HttpExchange& exchange;
  const Settings& settings;
  Sandboxes& sandboxes;
  Processes& processes;
  std::optional<KeyInfo> key;
  Link link;
  ClusterView cluster;

  // A key's quota may be lower than the operator's limit.
  [[nodiscard]] Limits limits() const {
    Limits most = settings.limits;
    if (key) most.memory = std::min(most.memory, key->limits.memory);
    if (key) most.disk = std::min(most.disk, key->limits.disk);
    return most;
  }
};

// The segments of a path.
using Path = std::span<const std::string>;

// control_routes.cpp: sandboxes, snapshots and templates.
Result<> serve_control(const Request& request, Path path);

// creation.cpp
[[nodiscard]] bool is_template(const Settings& settings, const std::string& name);
Result<std::optional<Sandbox>> find_made_with(const Request& request,
                                              const std::string& idempotency_key);
Result<Sandbox> create_sandbox(const Request& request, const Json& body);
Result<Sandbox> fork_sandbox(const Request& request, const Sandbox& original, std::int64_t seconds);
Result<Sandbox> create_snapshot(const Request& request, const Sandbox& original,
                                const std::string& name);
Result<Sandbox> find_snapshot(const Request& request, const std::string& id_or_name);
// The member `timeout`, in seconds.
Result<std::int64_t> timeout_in(const Json& body);

// process_routes.cpp
Result<> serve_process(const Request& request, const Sandbox& sandbox, const std::string& method);

// file_routes.cpp
Result<> serve_filesystem(const Request& request, const Sandbox& sandbox,
                          const std::string& method);
Result<> serve_file_content(const Request& request, const Sandbox& sandbox);

// code_routes.cpp: /execute and /contexts.
Result<> serve_code(const Request& request, const Sandbox& sandbox, Path path);

}  // namespace sandboxd::e2b
