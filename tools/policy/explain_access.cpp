// sandbox-policy explain, for a host and for a path.
#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "client/client.h"
#include "host/repository.h"
#include "policy/address.h"
#include "policy/config.h"
#include "tools/policy/commands.h"
#include "view/clues.h"
#include "view/hide_patterns.h"
#include "view/mount_list.h"

namespace sandboxd {

namespace {

// "SECTION.KEY at FILE:LINE:COLUMN" of the last entry that decides, or "".
std::string place_of_entry(const LoadedPolicy& loaded, std::string_view section,
                           std::string_view key, const auto& decides) {
  for (const Node& document : std::views::reverse(loaded.documents)) {
    for (const Node& entry : std::views::reverse(entries_of(document, section, key))) {
      if (decides(entry)) return cat(section, '.', key, " at ", entry.place());
    }
  }
  return "";
}

std::string verdict_on_host(const LoadedPolicy& loaded, const std::string& host,
                            std::uint16_t port) {
  const NetworkPolicy& network = loaded.policy.network;
  const auto line = [&](std::string_view verdict, std::string_view why) {
    return cat(verdict, " for ", host, ':', port, ", ", why);
  };
  if (const auto address = Address::parse(host);
      host == "localhost" || (address && address->is_loopback())) {
    const std::string place =
        place_of_entry(loaded, "network", "host_ports",
                       [&](const Node& entry) { return entry.text == cat(port); });
    return place.empty() ? line("deny", cat("since that is the sandbox's own loopback; reach the "
                                            "host's with --host-port ",
                                            port))
                         : line("allow", "by " + place);
  }
  if (const auto rule = parse_allowed_host(host); !rule)
    return line("deny", "by a fixed rule: " + rule.error().describe());
  const auto names_it = [&](std::vector<HostRule> NetworkPolicy::* list) {
    return [&, list](const Node& entry) {
      NetworkPolicy alone;
      (alone.*list).push_back(parse_host_rule(entry.text).value());
      return alone.allows(host, port) || alone.denies_by_name(host, port);
    };
  };
  if (network.denies_by_name(host, port))
    return line("deny",
                "by " + place_of_entry(loaded, "network", "deny", names_it(&NetworkPolicy::deny)));
  if (!network.allows(host, port))
    return network.may_ask_about(host)
               ? line("ask", "by network.ask")
               : line("deny",
                      cat("since no rule allows it; allow it with --allow-host ", host, ':', port));
  std::string place = place_of_entry(loaded, "network", "allow", names_it(&NetworkPolicy::allow));
  if (place.empty())
    place = std::ranges::any_of(network.allow,
                                [&](const HostRule& rule) { return rule.covers(host, port); })
                ? "a secret or a request rule"
                : "network.allow_internet";
  std::vector<std::string> rules;
  for (const RequestRule& rule : network.request_rules) {
    if (rule.host.covers(host, port)) rules.push_back(rule.text());
  }
  return line("allow", cat("by ", place,
                           network.may_be_private(host, port) ? "" : ", if its address is public",
                           rules.empty() ? "" : ", and only for " + join(rules, ", ")));
}

std::string verdict_on_path(const LoadedPolicy& loaded, const View& view, const std::string& home,
                            const std::string& path) {
  const auto line = [&](std::string_view verdict, std::string_view why) {
    return cat(verdict, " for ", path, ", ", why);
  };
  const std::string real = real_path(path).value_or(path);
  const bool has_pattern = HidePatterns(loaded.policy.hide, view.project_path)
                               .covers(join_path(real, Folder::open(real) ? "." : ""));
  const std::string hidden_by =
      place_of_entry(loaded, "filesystem", "hide", [&](const Node& entry) {
        const std::string text = expand_home(entry.text, home);
        const std::string named = absolute_path(text, view.project_path);
        return is_within(path, named) || is_within(real, real_path(named).value_or(named)) ||
               (has_pattern && HidePatterns({text}, view.project_path)
                                   .covers(join_path(real, Folder::open(real) ? "." : "")));
      });
  if (!hidden_by.empty()) return line("hidden", "by " + hidden_by);

  const auto missing = path_out_of_view(view.mounts, path);
  const Mount* mount =
      mount_at(view.mounts, missing.value_or(mount_at(view.mounts, real) != nullptr ? real : path));
  if (mount == nullptr || (missing && path_exists(path)))
    return line("absent", describe_out_of_view("since it is the host's", missing.value_or(path)));
  if (mount->kind == MountKind::mask)
    return line("hidden", "by a fixed rule, since it may hold a credential or is the daemon's own");
  if (mount->kind == MountKind::private_folder)
    return line("private", cat("since ", mount->target, " starts empty in each sandbox"));
  if (mount->kind == MountKind::generated_file)
    return line("generated", "since the sandbox gets its own version of it");
  if (mount->is_project) return line("copy-on-write", "since it is in the project");
  if (mount->kind == MountKind::overlay)
    return line("copy-on-write",
                cat("since ", mount->target, " is a cache or the project's repository"));
  const std::string granted = place_of_entry(
      loaded, "filesystem", mount->writable ? "read_write" : "read_only", [&](const Node& entry) {
        const auto grant = parse_grant(
            entry.text, false, {parent_of(real_path(entry.document->name).value_or("/")), home});
        return grant && grant->target == mount->target;
      });
  const std::string_view verdict = mount->writable ? "writable" : "read-only";
  if (!granted.empty()) return line(verdict, "by " + granted);
  return line(verdict,
              cat("since ", mount->target,
                  mount->user_owned ? " is one of your tools" : " is a part of the system"));
}

}  // namespace

Result<int> explain_host(const LoadedPolicy& loaded, const std::string& text) {
  const HostRule target = TRY(parse_host_rule(text));
  for (const std::uint16_t port :
       target.port == 0 ? std::vector{kHttpsPort, kHttpPort} : std::vector{target.port})
    print(printable(verdict_on_host(loaded, target.pattern, port)) + '\n');
  return 0;
}

Result<int> explain_path(const LoadedPolicy& loaded, const std::string& text) {
  if (!loaded.policy.image.rootfs.empty())
    return invalid("the paths of an image cannot be explained", "try them with sandbox-run");
  Locations locations = TRY(Locations::from_environment());
  for (std::string* folder : {&locations.config_folder, &locations.state_folder})
    *folder = real_path(*folder).value_or(*folder);
  const std::string here = TRY(current_folder());
  const Config config = TRY(load_config(locations.config_file()));
  const Identity identity =
      TRY(Identity::of_this_daemon(static_cast<std::uint32_t>(config.root_workload_id)));
  const ProjectView project =
      can_be_project(here, locations.home)
          ? ProjectView{here, here, false, find_outer_repository(here, locations.home)}
          : ProjectView{};
  HostFiles files;
  const View view = TRY(compute_view(make_caller(loaded.policy, locations), project,
                                     {identity, locations, *TRY(MountWatcher().current()), files}));
  print(printable(verdict_on_path(loaded, view, locations.home, TRY(paths_here()).resolve(text))) +
        '\n');
  return 0;
}

}  // namespace sandboxd
