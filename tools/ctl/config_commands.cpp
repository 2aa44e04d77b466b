#include <nlohmann/json.hpp>

#include "base/json.h"
#include "cli/program.h"
#include "ipc/daemon_socket.h"
#include "policy/config.h"
#include "policy/limit_settings.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct ConfigOptions {
  bool json = false;
  std::string key;
  std::string value;
};

Result<int> show(const Locations& locations, const ConfigOptions& options) {
  Json json = Json::object();
  std::vector<std::vector<std::string>> rows{{"# " + locations.config_file()}};
  for (const ConfigEntry& entry : describe(TRY(load_config(locations.config_file())))) {
    json[entry.key] = entry.value;
    rows.push_back({entry.key, entry.value, entry.description});
  }
  print_listing(options.json, json, rows);
  return 0;
}

Result<int> get(const Locations& locations, const ConfigOptions& options) {
  print(TRY(get_config_value(TRY(load_config(locations.config_file())), options.key)) + "\n");
  return 0;
}

Result<int> set(const Locations& locations, const ConfigOptions& options) {
  TRY(set_config_value(locations.config_file(), options.key, options.value));
  const bool read_by_clients =
      options.key == "policy" || std::ranges::count(limit_names(), options.key) > 0;
  if (!read_by_clients && connect_to_running_daemon(locations)) {
    print_note("the daemon reads this when it starts; sandbox-ctl stop ends the one that runs now");
  }
  return 0;
}

}  // namespace

void add_config_commands(Commands& commands) {
  auto& options = commands.options<ConfigOptions>();
  CommandLine& config = commands.root().subcommand("config", "Show or change the configuration");
  CommandLine& showing = config.subcommand("show", "List every setting");
  showing.flag("--json", options.json, "Print JSON");
  CommandLine& getting = config.subcommand("get", "Print one setting");
  getting.required("KEY", options.key, "Its name");
  CommandLine& setting = config.subcommand("set", "Change one setting");
  setting.required("KEY", options.key, "Its name");
  setting.required("VALUE", options.value, "Its new value");
  commands.on(getting, [&](const Locations& locations) { return get(locations, options); });
  commands.on(setting, [&](const Locations& locations) { return set(locations, options); });
  commands.on(config, [&](const Locations& locations) { return show(locations, options); });
}

}  // namespace sandboxd
