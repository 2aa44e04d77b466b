// The calls that take an API key: they make, list, pause and end sandboxes.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <thread>

#include "mcp/e2b/routes.h"
#include "policy/url.h"

namespace sandboxd::e2b {
namespace {

// The SDKs turn their features on by this. From 0.6.2 on, they would expect files to have metadata.
constexpr const char* kEnvdVersion = "0.6.1";
constexpr std::size_t kLargestPage = 100;
constexpr std::int64_t kMostForks = 20;

// Looking up a name under localhost tells no other machine of it, so there it can hold a token.
std::string domain_of(const Request& request, const Sandbox& sandbox) {
  const std::string& domain = request.settings.domain;
  const bool is_local = cat('.', domain.substr(0, domain.find(':'))).ends_with(".localhost");
  return is_local && sandbox.label(label::kPorts).empty()
             ? cat(sandbox.token_for(purpose::kHost), '.', domain)
             : domain;
}

Json identity_of(const Sandbox& sandbox) {
  return {{"sandboxID", sandbox.id()},
          {"templateID", sandbox.label(label::kTemplate)},
          {"alias", sandbox.label(label::kTemplate)},
          {"clientID", "sandboxd"},
          {"envdVersion", kEnvdVersion}};
}

Json connection_json(const Request& request, const Sandbox& sandbox) {
  Json json = identity_of(sandbox);
  json.update({{"envdAccessToken", sandbox.token_for(purpose::kAccess)},
               {"trafficAccessToken", sandbox.token_for(purpose::kTraffic)},
               {"domain", domain_of(request, sandbox)}});
  return json;
}

const char* state_of(const Sandbox& sandbox) { return sandbox.is_paused() ? "paused" : "running"; }

std::int64_t cpu_count(const Request& request) {
  return std::lround(std::ceil(request.limits().cpus));
}

Json listed_json(const Request& request, const Sandbox& sandbox) {
  Json json = identity_of(sandbox);
  json.update({{"startedAt", format_exact_time(sandbox.info.created)},
               {"endAt", format_exact_time(sandbox.is_paused() ? sandbox.info.last_used
                                                               : sandbox.options.deadline)},
               {"state", state_of(sandbox)},
               {"metadata", sandbox.json_label(label::kMetadata)},
               {"cpuCount", cpu_count(request)},
               {"memoryMB", request.limits().memory / kMiB},
               {"diskSizeMB", request.limits().disk / kMiB},
               {"volumeMounts", Json::array()}});
  return json;
}

Json snapshot_json(const Sandbox& snapshot) {
  const std::string name = snapshot.label(label::kName);
  return {{"snapshotID", snapshot.id()},
          {"names", name.empty() ? Json::array() : Json::array({name})}};
}

Result<> answer(const Request& request, unsigned status, const Json& body = {}) {
  if (status == 204) {
    request.exchange.respond({status});
  } else {
    request.exchange.respond_json(status, body);
  }
  return {};
}

// A page's token is the place of its last entry, so that entries may come and go between pages.
Result<> answer_listing(const Request& request, const std::vector<Sandbox>& found, bool has_pages,
                        const std::function<Json(const Sandbox&)>& as_json) {
  const Query query = Query::of(request.exchange.request);
  const auto asked =
      query["limit"].empty() ? kLargestPage : parse_number<std::size_t>(query["limit"]).value_or(0);
  if (asked == 0) return invalid("limit must be a whole number above 0");
  const std::size_t limit = has_pages ? std::min(asked, kLargestPage) : SIZE_MAX;
  const auto comes_before = [ascends = query["order"] == "asc"](const std::string& one,
                                                                const std::string& other) {
    return ascends ? one < other : one > other;
  };
  ClusterView::Page page =
      request.cluster.list_elsewhere ? request.cluster.list_elsewhere() : ClusterView::Page{};
  for (const Sandbox& entry : found) {
    const std::string place = cat(entry.info.created, '-', entry.id());
    if (!query["nextToken"].empty() && !comes_before(query["nextToken"], place)) continue;
    page.entries.push_back(as_json(entry));
    page.entries.back()["place"] = place;
  }
  auto& entries = page.entries.get_ref<Json::array_t&>();
  std::ranges::sort(entries, comes_before,
                    [](const Json& entry) { return text_member(entry, "place"); });
  const bool has_more = page.has_more || entries.size() > limit;
  entries.resize(std::min(entries.size(), limit));
  mcp::HttpHeaders headers;
  if (has_more && !entries.empty())
    headers.add("X-Next-Token", text_member(entries.back(), "place"));
  if (!page.missing_nodes.empty()) headers.add("X-Missing-Nodes", join(page.missing_nodes, ", "));
  request.exchange.respond_json(200, page.entries, std::move(headers));
  return {};
}

Result<> list_sandboxes(const Request& request, bool has_pages) {
  const Query query = Query::of(request.exchange.request);
  const std::string states = has_pages ? query["state"] : "running";
  const Query metadata = Query::parse(query["metadata"]);
  const std::int64_t earliest =
      query["startedAfter"].empty() ? 0 : TRY(parse_time(query["startedAfter"]));
  std::vector<Sandbox> found = TRY(Sandboxes::list(request.link, label::kSandbox));
  std::erase_if(found, [&](const Sandbox& sandbox) {
    const Json its = sandbox.json_label(label::kMetadata);
    // The SDKs encode each name and value once more than a query needs.
    const auto matches = [&](const auto& wanted) {
      return member(its, percent_decoded(wanted.first).c_str()) == percent_decoded(wanted.second);
    };
    return (!states.empty() && !states.contains(state_of(sandbox))) ||
           sandbox.info.created < earliest ||
           (!query["template"].empty() && query["template"] != sandbox.label(label::kTemplate)) ||
           !std::ranges::all_of(metadata.values, matches);
  });
  return answer_listing(request, found, has_pages,
                        [&](const Sandbox& sandbox) { return listed_json(request, sandbox); });
}

Result<> list_snapshots(const Request& request) {
  const Query query = Query::of(request.exchange.request);
  std::vector<Sandbox> found = TRY(Sandboxes::list(request.link, label::kSnapshot));
  std::erase_if(found, [&](const Sandbox& snapshot) {
    return (!query["sandboxID"].empty() &&
            query["sandboxID"] != snapshot.label(label::kOriginal)) ||
           (!query["name"].empty() && query["name"] != snapshot.label(label::kName));
  });
  return answer_listing(request, found, true, snapshot_json);
}

Result<> create_and_start(const Request& request) {
  const Sandbox sandbox = TRY(create_sandbox(request, TRY(read_object(request.exchange))));
  TRY(answer(request, 201, connection_json(request, sandbox)));
  // It starts while the client reads the answer. If that fails, its first command says why.
  best_effort(request.link->ask<Descriptions>(
      {}, DescribeRequest{.workspace_id = sandbox.id(), .starts = true}));
  return {};
}

Result<> get_info(const Request& request, const Sandbox& sandbox, const Json& /*body*/) {
  Json json = listed_json(request, sandbox);
  json.update(connection_json(request, sandbox));
  json.update({{"allowInternetAccess", request.settings.has_network && !sandbox.options.is_offline},
               {"network", {{"allowPublicTraffic", sandbox.label(label::kPorts) == "public"}}},
               {"lifecycle",
                {{"onTimeout", sandbox.options.pauses_at_deadline ? "pause" : "kill"},
                 {"autoResume", !sandbox.label(label::kAutoResume).empty()}}}});
  return answer(request, 200, json);
}

// No history is kept, so the answer is one sample, which is taken now.
Result<> get_metrics(const Request& request, const Sandbox& sandbox, const Json& /*body*/) {
  constexpr Millis kSampleTime{200};
  constexpr std::int64_t kSlackSeconds = 2;
  const Query query = Query::of(request.exchange.request);
  const std::int64_t seconds = unix_milliseconds() / 1000;
  if (parse_number<std::int64_t>(query["start"]).value_or(0) > seconds + kSlackSeconds ||
      parse_number<std::int64_t>(query["end"]).value_or(seconds) < seconds - kSlackSeconds)
    return answer(request, 200, Json::array());
  const DescribeRequest measuring{.workspace_id = sandbox.id(), .measures_usage = true};
  const Millis cpu_before = TRY(request.link->ask<Descriptions>({}, measuring)).all.at(0).cpu_time;
  const Clock::time_point start = Clock::now();
  std::this_thread::sleep_for(kSampleTime);
  const Description now = TRY(request.link->ask<Descriptions>({}, measuring)).all.at(0);
  const double cpus =
      to_milliseconds(now.cpu_time - cpu_before) / to_milliseconds(Clock::now() - start);
  const Json sample{
      {"timestamp", format_exact_time(unix_milliseconds())},
      {"timestampUnix", seconds},
      {"cpuCount", cpu_count(request)},
      {"cpuUsedPct", std::clamp(100 * cpus / static_cast<double>(cpu_count(request)), 0.0, 100.0)},
      {"memUsed", now.usage.memory},
      {"memTotal", request.limits().memory},
      {"memCache", 0},
      {"diskUsed", now.usage.disk},
      {"diskTotal", request.limits().disk}};
  return answer(request, 200, Json::array({sample}));
}

Result<> kill_sandbox(const Request& request, const Sandbox& sandbox, const Json& /*body*/) {
  TRY(request.sandboxes.remove(sandbox));
  return answer(request, 204);
}

Result<> connect_sandbox(const Request& request, const Sandbox& sandbox, const Json& body) {
  const Sandbox running = TRY(request.sandboxes.keep_running(sandbox, TRY(timeout_in(body))));
  return answer(request, sandbox.is_paused() ? 201 : 200, connection_json(request, running));
}

Result<> check_runs(const Sandbox& sandbox) {
  if (!sandbox.is_paused()) return {};
  return fail(ErrorKind::conflict, cat("the sandbox '", sandbox.id(), "' is paused"),
              "connect to it first");
}

Result<> set_timeout(const Request& request, const Sandbox& sandbox, const Json& body) {
  const auto seconds = TRY(number_in(body, "timeout", 0, kLongestTimeoutSeconds));
  if (!seconds) return invalid("timeout is missing");
  TRY(request.sandboxes.update(sandbox, [&](Sandbox& current) -> Result<> {
    TRY(check_runs(current));
    current.options.deadline = deadline_after(*seconds);
    return {};
  }));
  return answer(request, 204);
}

Result<> pause_sandbox(const Request& request, const Sandbox& sandbox, const Json& /*body*/) {
  TRY(request.sandboxes.update(sandbox, [&](Sandbox& current) -> Result<> {
    TRY(check_runs(current));
    current.options.is_paused = true;
    return {};
  }));
  return answer(request, 204);
}

Result<> make_forks(const Request& request, const Sandbox& sandbox, const Json& body) {
  const std::int64_t count = TRY(number_in(body, "count", 1, kMostForks)).value_or(1);
  const std::int64_t seconds = TRY(timeout_in(body));
  Json results = Json::array();
  for (std::int64_t made = 0; made < count; ++made) {
    const auto fork = fork_sandbox(request, sandbox, seconds);
    if (!fork && made == 0) return fail(fork.error());
    results.push_back(fork ? Json{{"sandbox", connection_json(request, *fork)}}
                           : Json{{"error", error_body_of(Protocol::rest)(status_of(fork.error()),
                                                                          fork.error())}});
  }
  return answer(request, 201, results);
}

Result<> make_snapshot(const Request& request, const Sandbox& sandbox, const Json& body) {
  if (TRY(flag_in(body, "memory")).value_or(false))
    return not_served("snapshots of memory", "take one of the files, with the mode 'filesystem'");
  return answer(request, 201,
                snapshot_json(TRY(create_snapshot(request, sandbox, TRY(text_in(body, "name"))))));
}

Failure unknown_route(const Request& request) {
  const HttpRequest& asked = request.exchange.request;
  return not_served(cat(asked.method.substr(0, 16), ' ', asked.path().substr(0, 200)),
                    "docs/e2b.md lists what it serves");
}

// `action` is the method, and then what follows the id in the path.
Result<> serve_sandbox(const Request& request, const std::string& id, const std::string& action) {
  using Handler = Result<> (*)(const Request&, const Sandbox&, const Json&);
  static const std::map<std::string, Handler> handlers{{"GET ", get_info},
                                                       {"GET metrics", get_metrics},
                                                       {"DELETE ", kill_sandbox},
                                                       {"POST connect", connect_sandbox},
                                                       {"POST resume", connect_sandbox},
                                                       {"POST timeout", set_timeout},
                                                       {"POST pause", pause_sandbox},
                                                       {"POST fork", make_forks},
                                                       {"POST snapshots", make_snapshot}};
  const auto handler = handlers.find(action);
  if (handler == handlers.end()) return unknown_route(request);
  const Json body = TRY(read_object(request.exchange));
  return handler->second(request, TRY(request.sandboxes.find(request.link, id)), body);
}

}  // namespace

Result<> serve_control(const Request& request, Path path) {
  const std::string& method = request.exchange.request.method;
  const bool is_versioned = path.size() > 1 && (path[0] == "v2" || path[0] == "v3");
  if (is_versioned) path = path.subspan(1);
  const std::string route = cat(method, ' ', path[0]);
  if (request.key && method != "GET") TRY(check_role(*request.key, Role::developer, "this call"));
  if (path[0] == "sandboxes" && path.size() > 1)
    return serve_sandbox(request, path[1], cat(method, ' ', join(path.subspan(2), "/")));
  if (route == "GET sandboxes") return list_sandboxes(request, is_versioned);
  if (route == "GET snapshots") return list_snapshots(request);
  if (route == "POST sandboxes") return create_and_start(request);
  if (route == "DELETE templates" && path.size() == 2) {
    if (std::ranges::count(request.settings.templates, path[1]) > 0)
      return fail(ErrorKind::security, "only the server's operator can remove an image");
    TRY(request.sandboxes.remove(TRY(find_snapshot(request, path[1]))));
    return answer(request, 204);
  }
  if (path[0] != "templates") return unknown_route(request);
  return not_served(
      "building or managing templates",
      "take a snapshot, or have the operator pull an image and offer it with --e2b-template");
}

}  // namespace sandboxd::e2b
