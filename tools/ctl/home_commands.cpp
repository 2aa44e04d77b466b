#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/names.h"
#include "base/tree/remove_tree.h"
#include "base/tree/tree_usage.h"
#include "policy/policy_file.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

constexpr const char* kRemoved = ".removed";

struct HomeOptions {
  bool json = false;
  std::string name;
};

Result<int> list_homes(const Locations& locations, const HomeOptions& options) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows{{"NAME", "SIZE"}};
  const Folder homes = Folder::open(locations.homes_folder()).value_or(Folder());
  for (const std::string& name : homes.sorted_names().value_or(std::vector<std::string>{})) {
    if (name.starts_with(kRemoved)) continue;
    const std::uint64_t bytes = measure_tree(homes.open_folder(name).value_or(Folder())).bytes;
    listed.push_back({{"name", name}, {"bytes", bytes}});
    rows.push_back({name, format_size(bytes)});
  }
  print_listing(options.json, {{"homes", listed}}, rows);
  return 0;
}

Result<int> remove_home(const Locations& locations, const HomeOptions& options) {
  TRY(check_home_name(options.name));
  const Folder homes = Folder::open(locations.homes_folder()).value_or(Folder());
  if (!homes.status(options.name))
    return fail(ErrorKind::not_found, "there is no home " + options.name,
                "sandbox-ctl home list shows them");
  best_effort(fchmodat(homes.get(), options.name.c_str(), S_IRWXU, 0));
  // Each command holds a shared lock on its home.
  const Fd home = TRY(homes.open_file(options.name, O_RDONLY | O_DIRECTORY));
  if (flock(home.get(), LOCK_EX | LOCK_NB) < 0)
    return fail(ErrorKind::conflict, "a command is running with the home " + options.name,
                "wait for it, or end it with sandbox-ctl stop");
  // No run may find half a home, even if this is interrupted.
  TRY(check(renameat(homes.get(), options.name.c_str(), homes.get(), random_id(kRemoved).c_str()),
            "remove ", options.name));
  for (const std::string& name : TRY(homes.names())) {
    if (name.starts_with(kRemoved)) TRY(remove_tree(homes, name));
  }
  return 0;
}

}  // namespace

void add_home_commands(Commands& commands) {
  auto& options = commands.options<HomeOptions>();
  CommandLine& group =
      commands.root().subcommand("home", "List or remove the lasting homes of --home");
  commands.on(group.subcommand("list", "List the homes"), list_homes, options)
      .flag("--json", options.json, "Print JSON");
  commands
      .on(group.subcommand("rm", "Remove a home, with its logins and history"), remove_home,
          options)
      .required("NAME", options.name, "Its name");
  commands.on(group, list_homes, options);
}

}  // namespace sandboxd
