#include <nlohmann/json.hpp>

#include "cli/program.h"
#include "client/status_json.h"
#include "policy/limit_settings.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct KeyOptions {
  bool json = false;
  bool is_for_e2b = false;
  std::string name;
  std::optional<std::string> role;
  std::optional<std::string> rate;
  std::optional<std::string> workspaces;
  std::optional<std::string> memory;
  std::optional<std::string> disk;
};

Result<KeyInfo> key_from(const KeyOptions& options) {
  const auto* const role = std::ranges::find(kRoleNames, options.role.value_or(""));
  if (role == kRoleNames.end()) {
    return invalid(
        options.role ? cat("there is no role '", *options.role, "'") : "--role is missing",
        "the roles are " + join(kRoleNames, ", "));
  }
  KeyInfo key{.name = options.name, .role = static_cast<Role>(role - kRoleNames.begin())};
  KeyLimits& limits = key.limits;
  limits.requests_per_minute = TRY(number_of("--rate", options.rate, limits.requests_per_minute));
  limits.workspaces = TRY(number_of("--workspaces", options.workspaces, limits.workspaces));
  if (options.memory) limits.memory = TRY(in_context(parse_size(*options.memory), "--memory"));
  if (options.disk) limits.disk = TRY(in_context(parse_size(*options.disk), "--disk"));
  // The key's limits must be large enough for a sandbox to start.
  TRY(validate(Limits{.memory = limits.memory, .disk = limits.disk}));
  return key;
}

Result<int> add_key(const Locations& locations, const KeyOptions& options) {
  print(TRY(ask<Keys>(locations,
                      KeyRequest{KeyAction::add, TRY(key_from(options)), options.is_for_e2b}))
            .secret +
        "\n");
  print_note("this is the only time that the key is shown; clients send it as a bearer token");
  const Status status = TRY(ask<Status>(locations, StatusRequest{}));
  if (const auto count = std::ranges::count(status.workspaces, options.name, &WorkspaceInfo::owner))
    print_note(cat("it owns the ", count_of(static_cast<std::size_t>(count), "workspace"),
                   " of the last key of that name"));
  return 0;
}

Result<int> list_keys(const Locations& locations, const KeyOptions& options) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows{
      {"NAME", "ROLE", "RATE", "WORKSPACES", "MEMORY", "DISK", "CREATED"}};
  for (const KeyInfo& key : TRY(ask<Keys>(locations, KeyRequest{})).all) {
    listed.push_back(public_json(key));
    rows.push_back({key.name, std::string(name_of(key.role)),
                    cat(key.limits.requests_per_minute, "/min"), cat(key.limits.workspaces),
                    format_size(key.limits.memory), format_size(key.limits.disk),
                    format_time(key.created)});
  }
  print_listing(options.json, {{"keys", listed}}, rows);
  return 0;
}

Result<int> revoke_key(const Locations& locations, const KeyOptions& options) {
  TRY(ask<Keys>(locations, KeyRequest{KeyAction::revoke, {.name = options.name}}));
  return 0;
}

}  // namespace

void add_key_commands(Commands& commands) {
  auto& options = commands.options<KeyOptions>();
  CommandLine& group =
      commands.root().subcommand("key", "Add, list or revoke the API keys of sandbox-mcp --http");
  CommandLine& adding =
      commands.on(group.subcommand("add", "Make a key, and print it"), add_key, options);
  adding.required("NAME", options.name, "Whose it is");
  adding.value("--role", "ROLE", options.role, "viewer, developer or admin");
  adding.value("--rate", "N", options.rate, "Requests a minute [6000]");
  adding.value("--workspaces", "N", options.workspaces, "Workspaces at once [16]");
  adding.value("--memory", "SIZE", options.memory, "For all its running workspaces together [8G]");
  adding.value("--disk", "SIZE", options.disk, "For all its workspaces together [20G]");
  adding.flag("--e2b", options.is_for_e2b, "Spell the key as E2B's older SDKs demand");
  commands.on(group.subcommand("list", "List the keys"), list_keys, options)
      .flag("--json", options.json, "Print JSON");
  commands
      .on(group.subcommand("revoke", "End a key and its processes; its files stay"), revoke_key,
          options)
      .required("NAME", options.name, "The key");
  commands.on(group, list_keys, options);
}

}  // namespace sandboxd
