#include <termios.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/secret_store.h"
#include "policy/secrets.h"
#include "tools/ctl/commands.h"

namespace sandboxd {
namespace {

struct SecretOptions {
  bool json = false;
  std::string name;
};

// Ctrl-C is read as a key here, so that it cannot leave the terminal without its echo.
Result<std::string> read_unseen_line(const std::string& name, const termios& usual) {
  termios unseen = usual;
  unseen.c_lflag &= ~static_cast<tcflag_t>(ECHO | ISIG | ICANON);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &unseen);
  print_note(cat("paste the value of ", name, ", and press Enter:"), " ");
  std::string line;
  cc_t key = 0;
  while (read(STDIN_FILENO, &key, 1) == 1 && key != '\n' && key != usual.c_cc[VEOF] &&
         key != usual.c_cc[VINTR]) {
    if (key != usual.c_cc[VERASE]) line += static_cast<char>(key);
    if (key == usual.c_cc[VERASE] && !line.empty()) line.pop_back();
  }
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
  best_effort(write_all(STDERR_FILENO, "\n"));
  if (key == usual.c_cc[VINTR]) return invalid("nothing was stored");
  return line;
}

Result<int> set_secret(const Locations& locations, const SecretOptions& options) {
  if (options.name.contains('='))
    return invalid("a value on the command line would be in your shell's history",
                   "give only the name, and type the value or pipe it to standard input");
  TRY(check_secret_name(options.name));
  termios usual{};
  const std::string typed =
      TRY(tcgetattr(STDIN_FILENO, &usual) == 0
              ? read_unseen_line(options.name, usual)
              : in_context(read_all(STDIN_FILENO, 4 * kLongestSecret), "the value"));
  TRY(SecretStore(locations).set(options.name, typed));
  if (!environment_value(options.name.c_str()).empty())
    print_note(cat('$', options.name, " is set here, and is used in its place until you unset it"));
  return 0;
}

Result<int> list_secrets(const Locations& locations, const SecretOptions& options) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows{{"NAME", "SET"}};
  for (const auto& [name, time] : SecretStore(locations).list()) {
    listed.push_back({{"name", name}, {"set", format_time(time)}});
    rows.push_back({name, format_time(time)});
  }
  print_listing(options.json, {{"secrets", listed}}, rows);
  return 0;
}

Result<int> remove_secret(const Locations& locations, const SecretOptions& options) {
  TRY(SecretStore(locations).remove(options.name));
  return 0;
}

}  // namespace

void add_secret_commands(Commands& commands) {
  auto& options = commands.options<SecretOptions>();
  CommandLine& group =
      commands.root().subcommand("secret", "Store, list or remove the values for --secret");
  commands.on(group.subcommand("set", "Store a value from standard input"), set_secret, options)
      .required("NAME", options.name, "The variable's name");
  commands.on(group.subcommand("list", "List the names"), list_secrets, options)
      .flag("--json", options.json, "Print JSON");
  commands.on(group.subcommand("rm", "Remove a value"), remove_secret, options)
      .required("NAME", options.name, "The variable's name");
  commands.on(group, list_secrets, options);
}

}  // namespace sandboxd
