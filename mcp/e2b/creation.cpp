// Makes sandboxes, forks and snapshots. A snapshot is a fork that never runs, so that it outlasts
// its sandbox, as E2B's do.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "mcp/e2b/routes.h"
#include "mcp/tools/conventions.h"

namespace sandboxd::e2b {
namespace {

// The SDKs ask for one of these when a program names no template.
constexpr std::array<std::string_view, 2> kDefaultTemplates{"base", "code-interpreter-v1"};
constexpr std::int64_t kUsualTimeoutSeconds = 300;
constexpr std::size_t kLongestName = 255;

// An option that was ignored would leave a program believing that it holds.
Result<> refuse_other_options(const Json& object, std::initializer_list<std::string_view> served,
                              std::string_view prefix) {
  if (!object.is_object() && !object.is_null()) return invalid(cat(prefix, " must be an object"));
  for (const auto& [name, value] : object.items()) {
    if (std::ranges::count(served, name) == 0 && !value.empty() && value != false)
      return not_served(cat("the option ", prefix, prefix.empty() ? "" : ".", name.substr(0, 64)),
                        "leave it out");
  }
  return {};
}

Result<> read_network(const Json& body, WorkspaceOptions& options) {
  const Json& network = member(body, "network");
  const Json& denied = member(network, "denyOut");
  const bool denies_all = denied == Json::array({"0.0.0.0/0"});
  if (!member(network, "allowOut").empty() || (!denied.empty() && !denies_all)) {
    return not_served(
        "a sandbox's own list of hosts",
        "the server's operator chooses the hosts, and a sandbox can only do without them");
  }
  TRY(refuse_other_options(network, {"denyOut", "allowPublicTraffic"}, "network"));
  options.is_offline = denies_all || TRY(flag_in(body, "allow_internet_access")) == false;
  if (const auto is_public = TRY(flag_in(network, "allowPublicTraffic")))
    options.labels[label::kPorts] = *is_public ? "public" : "private";
  return {};
}

Result<WorkspaceOptions> read_options(const Json& body) {
  TRY(refuse_other_options(
      body,
      {"templateID", "metadata", "envVars", "timeout", "secure", "allow_internet_access", "network",
       "autoPause", "autoPauseMemory", "autoResume"},
      ""));
  const std::int64_t seconds = TRY(timeout_in(body));
  WorkspaceOptions options{.home = kHome,
                           .deadline = deadline_after(seconds),
                           .pauses_at_deadline = TRY(flag_in(body, "autoPause")).value_or(false),
                           .variables = TRY(variables_in(body, "envVars"))};
  options.labels[label::kKind] = label::kSandbox;
  options.labels[label::kMetadata] = dump_json(TRY(strings_in(body, "metadata")));
  if (TRY(flag_in(member(body, "autoResume"), "enabled")).value_or(false))
    options.labels[label::kAutoResume] = cat(std::max(seconds, kUsualTimeoutSeconds));
  TRY(read_network(body, options));
  return options;
}

Result<Sandbox> create_workspace(const Request& request, const WorkspaceOptions& options,
                                 const std::string& fork_of) {
  if (request.cluster.is_draining)
    return fail(ErrorKind::conflict, "its node is draining, and takes no new sandbox or snapshot",
                "create a sandbox from a template");
  const auto made = request.link->ask<WorkspaceInfo>(
      {}, CreateWorkspaceRequest{.fork_of = fork_of, .options = options});
  if (made)
    return request.sandboxes.find(request.link, made->id, options.labels.at(label::kKind).c_str());
  if (made.error().remedy != mcp::tool_remedies().too_many_workspaces) return fail(made.error());
  return fail(made.error().with_remedy("kill a sandbox, or delete a snapshot"));
}

Result<Sandbox> create_from(const Request& request, const std::string& name,
                            WorkspaceOptions options) {
  const std::vector<std::string>& offered = request.settings.templates;
  options.labels[label::kTemplate] = name;
  if (std::ranges::count(offered, name) > 0) options.image = name;
  if (is_template(request.settings, name)) return create_workspace(request, options, "");
  auto snapshot = find_snapshot(request, name);
  if (!snapshot && snapshot.error().kind == ErrorKind::not_found) {
    return fail(ErrorKind::not_found,
                cat("there is no template or snapshot '", name.substr(0, 64), "'"),
                cat("the templates are ", kDefaultTemplates[0], offered.empty() ? "" : ", ",
                    join(offered, ", "),
                    ", and the server's operator can offer an image with --e2b-template"));
  }
  const Sandbox original = TRY(std::move(snapshot));
  options.variables.insert(original.options.variables.begin(), original.options.variables.end());
  options.labels[label::kContexts] = original.label(label::kContexts);
  return create_workspace(request, options, original.id());
}

}  // namespace

Result<std::int64_t> timeout_in(const Json& body) {
  return TRY(number_in(body, "timeout", 1, kLongestTimeoutSeconds)).value_or(kUsualTimeoutSeconds);
}

bool is_template(const Settings& settings, const std::string& name) {
  return std::ranges::count(kDefaultTemplates, name) +
             std::ranges::count(settings.templates, name) >
         0;
}

Result<std::optional<Sandbox>> find_made_with(const Request& request,
                                              const std::string& idempotency_key) {
  for (Sandbox& made : TRY(Sandboxes::list(request.link, label::kSandbox))) {
    if (made.label(label::kIdempotencyKey) == idempotency_key &&
        (!request.key || made.info.owner == request.key->name))
      return std::move(made);
  }
  return std::nullopt;
}

Result<Sandbox> create_sandbox(const Request& request, const Json& body) {
  WorkspaceOptions options = TRY(read_options(body));
  const std::string name = TRY(text_in(body, "templateID"));
  if (name.empty()) return invalid("templateID is missing", cat("give ", kDefaultTemplates[0]));
  const std::string key = request.exchange.request.headers.get("idempotency-key");
  if (key.empty()) return create_from(request, name, std::move(options));
  const auto turn = request.sandboxes.take_turn(key);
  if (const auto earlier = TRY(find_made_with(request, key))) {
    if (earlier->label(label::kTemplate) == name)
      return request.sandboxes.find(request.link, earlier->id());
    return fail(ErrorKind::conflict, "this idempotency key has made a sandbox of another template",
                "choose a new one");
  }
  options.labels[label::kIdempotencyKey] = key;
  return create_from(request, name, std::move(options));
}

Result<Sandbox> fork_sandbox(const Request& request, const Sandbox& original,
                             std::int64_t seconds) {
  WorkspaceOptions options = original.options;
  options.deadline = deadline_after(seconds);
  options.is_paused = false;
  options.labels.erase(label::kIdempotencyKey);
  return create_workspace(request, options, original.id());
}

Result<Sandbox> create_snapshot(const Request& request, const Sandbox& original,
                                const std::string& name) {
  if (name.size() > kLongestName)
    return invalid(cat("a snapshot's name may have ", kLongestName, " characters"));
  if (is_template(request.settings, name))
    return invalid(cat("'", name, "' is the name of a template"), "choose another");
  const auto turn = request.sandboxes.take_turn(name.empty() ? original.id() : name);
  const auto replaced = find_snapshot(request, name);
  WorkspaceOptions options{.is_offline = original.options.is_offline,
                           .variables = original.options.variables};
  options.labels = {{label::kKind, label::kSnapshot},
                    {label::kName, name},
                    {label::kOriginal, original.id()},
                    {label::kContexts, original.label(label::kContexts)}};
  Sandbox snapshot = TRY(create_workspace(request, options, original.id()));
  // The older one keeps its id, and only its name passes on.
  if (replaced && replaced->label(label::kName) == name) {
    WorkspaceOptions nameless = replaced->options;
    nameless.labels.erase(label::kName);
    TRY(request.link->ask<Descriptions>({}, DescribeRequest{replaced->id(), nameless}));
  }
  return snapshot;
}

Result<Sandbox> find_snapshot(const Request& request, const std::string& id_or_name) {
  std::string id = id_or_name;
  for (const Sandbox& snapshot : TRY(Sandboxes::list(request.link, label::kSnapshot))) {
    // An admin sees the snapshots of all keys, but a name means its own.
    if (id_or_name.empty() || snapshot.label(label::kName) != id_or_name ||
        (request.key && snapshot.info.owner != request.key->name))
      continue;
    id = snapshot.id();
    break;
  }
  return request.sandboxes.find(request.link, id, label::kSnapshot);
}

}  // namespace sandboxd::e2b
