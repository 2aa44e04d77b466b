#include "cli/policy_options.h"

#include <algorithm>

#include "cli/secret_store.h"
#include "host/certificates.h"
#include "host/package_indexes.h"
#include "policy/config.h"
#include "policy/hide_entry.h"
#include "policy/limit_settings.h"
#include "policy/network_section.h"
#include "policy/policy_file.h"
#include "policy/project_folder.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

Result<> add_variable(Policy& policy, const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  TRY(check_variable_name(name));
  if (equals == std::string::npos) {
    policy.keep_variables.push_back(name);
    policy.set_variables.erase(name);
    for (const auto& [passed, value] : select_environment({name}))
      policy.passed_variables.push_back(passed);
  } else {
    policy.set_variables[name] = text.substr(equals + 1);
  }
  return {};
}

// As in git, a path starts at the current folder, and so does a pattern with a slash in it.
void add_hidden(Policy& policy, const std::string& text, const PathContext& paths) {
  const std::string path = paths.resolve(text);
  if (!is_hide_pattern(text) || path_exists(path)) {
    policy.hide.push_back(path);
  } else if (matches_at_any_depth(text) || text.starts_with('!') || text.starts_with('/')) {
    policy.hide.push_back(text);
  } else {
    const PathContext escaped{as_literal_pattern(paths.folder), as_literal_pattern(paths.home)};
    policy.hide.push_back(escaped.resolve(text) + (text.ends_with('/') ? "/" : ""));
  }
}

PathContext paths_in_project(const std::string& folder, const Locations& locations) {
  PathContext paths = PathContext::in(folder, locations);
  paths.distrusted = folder;
  return paths;
}

// Adds what the user's machine has for the network: secrets, indexes, proxies and authorities.
Result<> complete_network(Policy& policy, bool allows_packages, const Locations& locations,
                          std::vector<std::string> projects) {
  NetworkPolicy& network = policy.network;
  TRY(find_secret_values(network, locations));
  TRY(read_ca_files(policy));
  if (allows_packages || network.reaches_anything()) {
    std::erase_if(projects, [&](const std::string& folder) {
      return !can_be_project(folder, locations.home);
    });
    const PackageSettings settings(select_environment({"*"}), locations.home, std::move(projects));
    if (allows_packages) TRY(allow_package_indexes(policy, settings));
    if (network.has_egress()) TRY(read_proxy_settings(network, settings.environment()));
    pass_certificate_variables(policy, settings);
  }
  std::ranges::sort(network.host_ports);
  network.host_ports.erase(std::ranges::unique(network.host_ports).begin(),
                           network.host_ports.end());
  for (const PublishedPort& published : policy.publish) {
    if (std::ranges::count(network.host_ports, published.port) > 0)
      return invalid(cat("port ", published.port, " cannot be both published and the host's"),
                     "use two ports");
  }
  return validate(network);
}

Result<> add_lasting_answers(NetworkPolicy& network, const Locations& locations,
                             const std::string& folder) {
  for (const std::string& host : TRY(hosts_allowed_in(locations, folder)))
    network.allow.push_back(TRY(in_context(parse_allowed_host(host), locations.projects_file())));
  return {};
}

}  // namespace

Result<Policy> PolicyOptions::resolve_for_project(const Locations& locations,
                                                  const std::string& folder) const {
  const PathContext paths = paths_in_project(folder, locations);
  Policy policy = TRY(load(locations, paths));
  TRY(apply_to(policy, paths));
  TRY(complete_network(policy, allow_packages_, locations, {folder}));
  return policy;
}

void PolicyOptions::add_to(CommandLine& command_line) {
  command_line.topic("Policy");
  command_line.value("--policy", "NAME|FILE", policy_,
                     "A built-in policy, one of your own by name, or a file");
  command_line.value("--seccomp", "FILE", seccomp_, "A Docker or OCI seccomp profile");
  command_line.topic("Limits");
  for (const LimitSetting& limit : limit_settings()) {
    command_line.value(limit.option, limit.value_name, limits_[&limit], limit.description);
  }
  command_line.flag("--require-cgroup", require_cgroup_,
                    "Refuse to run unless a cgroup enforces the limits");
  command_line.topic("What the sandbox sees");
  command_line.values("--ro", "PATH[:TARGET]", read_only_, "Show a host path, read-only");
  command_line.values("--rw", "PATH[:TARGET]", read_write_,
                      "Show a host path, and let writes reach it");
  command_line.values("--hide", "PATTERN", hide_,
                      "Show a path as empty, or all that fit a .gitignore pattern");
  command_line.value("--home", "NAME", home_, "Use a home folder that lasts from run to run");
  command_line.values("--env", "NAME[=VALUE]", variables_, "Pass a variable in, or set it");
  command_line.value("--rootfs", "NAME|DIR", rootfs_,
                     "Use an image, not the host's system folders");
  command_line.flag("--as-root", as_root_, "In an image, be uid 0, with no capabilities");
  command_line.topic("The network");
  command_line.values("--allow-host", "HOST[:PORT]", allowed_hosts_,
                      "Let it reach a host, or *.DOMAIN [ports 80 and 443]");
  command_line.flag("--allow-packages", allow_packages_,
                    "Let it reach the package indexes that your tools use");
  command_line.flag("--allow-internet", allow_internet_,
                    "Let it reach any public host, on ports 80 and 443");
  command_line.values("--allow-request", "RULE", request_rules_,
                      "Let it send a host only such requests: 'METHOD HOST/PATH'");
  command_line.values("--secret", "NAME@HOST[:PORT]", secrets_,
                      "Let it send $NAME to a host, without seeing the value");
  command_line.flag("--ask", ask_, "Ask you about each other host that it looks up");
  command_line.values("--ca-file", "FILE", ca_files_, "Also trust these certificate authorities");
  command_line.values("--add-host", "NAME:ADDRESS", added_hosts_,
                      "Resolve an allowed name so, even to a private address");
  command_line.values("--host-port", "PORT", host_ports_,
                      "Let it reach a port of the host's loopback");
  command_line.values("--publish", "[HOST_PORT:]PORT", published_,
                      "Offer one of its ports on the host's loopback");
}

Result<> PolicyOptions::apply_network_options(Policy& policy, const PathContext& paths) const {
  NetworkPolicy& network = policy.network;
  for (const std::string& text : allowed_hosts_)
    network.allow.push_back(TRY(in_context(parse_allowed_host(text), "--allow-host")));
  for (const std::string_view text : added_hosts_) {
    const std::size_t colon = text.find(':');
    TRY(in_context(add_host(network, text.substr(0, colon),
                            colon == std::string_view::npos ? "" : text.substr(colon + 1)),
                   "--add-host"));
  }
  for (const std::string& text : host_ports_)
    network.host_ports.push_back(TRY(in_context(parse_port(text), "--host-port")));
  for (const std::string& text : published_)
    policy.publish.push_back(TRY(in_context(parse_published_port(text), "--publish")));
  for (const std::string& text : secrets_) TRY(in_context(add_secret(network, text), "--secret"));
  for (const std::string& text : request_rules_)
    TRY(in_context(add_request_rule(network, text), "--allow-request"));
  for (const std::string& path : ca_files_)
    TRY(in_context(add_ca_file(policy, path, paths), "--ca-file"));
  network.allows_internet = network.allows_internet || allow_internet_;
  network.asks = network.asks || ask_;
  return {};
}

Result<Policy> PolicyOptions::resolve(const Locations& locations, const std::string& current_folder,
                                      std::vector<std::string> projects) const {
  const PathContext paths = PathContext::in(current_folder, locations);
  Policy policy = TRY(add_agent(TRY(load(locations, paths)), paths));
  TRY(apply_to(policy, paths));
  projects.push_back(current_folder);
  if (policy.network.asks) TRY(add_lasting_answers(policy.network, locations, projects.front()));
  TRY(complete_network(policy, allow_packages_, locations, std::move(projects)));
  return policy;
}

Result<Policy> PolicyOptions::resolve_in(const std::optional<Project>& project,
                                         const Locations& locations,
                                         const std::string& current_folder) const {
  if (!project) return resolve(locations, current_folder);
  const auto from_project = [&]<class T>(Result<T> result) {
    if (!result)
      result.error() =
          result.error()
              .while_doing("the options of the project " + project->folder)
              .with_remedy(cat(
                  result.error().kind == ErrorKind::security ? result.error().remedy + "; " : "",
                  "run sandbox-ctl init there again, or add --fresh"));
    return result;
  };
  PolicyOptions stored;
  CommandLine command_line("sandbox-ctl init", "");
  stored.add_to(command_line);
  if (const auto parsed = from_project(command_line.parse(project->options)); !parsed)
    return fail(parsed.error());

  const PathContext there = paths_in_project(project->folder, locations);
  const PathContext here = PathContext::in(current_folder, locations);
  Policy policy =
      TRY(policy_ ? load(locations, here) : from_project(stored.load(locations, there)));
  policy = TRY(add_agent(std::move(policy), here));
  // The project's home must not put one agent among another's logins.
  if ((agent_ || policy_) && !policy.home.empty()) stored.home_.reset();
  TRY(from_project(stored.apply_to(policy, there)));
  TRY(apply_to(policy, here));
  TRY(add_lasting_answers(policy.network, locations, project->folder));
  TRY(complete_network(policy, allow_packages_ || stored.allow_packages_, locations,
                       {project->folder, current_folder}));
  return policy;
}

Result<Policy> PolicyOptions::add_agent(Policy policy, const PathContext& paths) const {
  if (!agent_) return policy;
  return in_context(add_agent_profile(std::move(policy), *agent_, paths), "--agent");
}

Result<Policy> PolicyOptions::load(const Locations& locations, const PathContext& paths) const {
  const Config config = TRY(load_config(locations.config_file()));
  return load_policy(policy_.value_or(config.policy), config.limits, paths);
}

Result<> PolicyOptions::apply_to(Policy& policy, const PathContext& paths) const {
  if (home_) TRY(in_context(check_home_name(*home_), "--home"));
  policy.home = home_.value_or(policy.home);
  if (seccomp_) TRY(use_seccomp_profile(policy, *seccomp_, paths));
  for (const auto& [limit, value] : limits_) {
    if (value) TRY(in_context(set_limit(policy.limits, limit->name, *value), limit->option));
  }
  policy.limits.require_cgroup = policy.limits.require_cgroup || require_cgroup_;
  for (const std::string& text : read_only_) {
    policy.grants.push_back(TRY(in_context(parse_grant(text, false, paths), "--ro")));
  }
  for (const std::string& text : read_write_) {
    policy.grants.push_back(TRY(in_context(parse_grant(text, true, paths), "--rw")));
  }
  for (const std::string& text : hide_) add_hidden(policy, text, paths);
  for (const std::string& text : variables_) TRY(in_context(add_variable(policy, text), "--env"));

  if (rootfs_) policy.image.rootfs = TRY(in_context(parse_rootfs(*rootfs_, paths), "--rootfs"));
  policy.image.as_root = policy.image.as_root || as_root_;
  return apply_network_options(policy, paths);
}

}  // namespace sandboxd
