#include "tools/ctl/commands.h"

#include <nlohmann/json.hpp>

#include "cli/program.h"

namespace sandboxd {

Result<std::uint64_t> number_of(std::string_view option, const std::optional<std::string>& text,
                                std::uint64_t fallback) {
  const auto number = text ? parse_number<std::uint64_t>(*text) : fallback;
  if (!number) return invalid(cat(option, ": '", text.value_or(""), "' is not a whole number"));
  return *number;
}

void print_listing(bool as_json, const Json& json,
                   const std::vector<std::vector<std::string>>& rows) {
  if (as_json) {
    print(dump_json(json, 2) + "\n");
  } else {
    print_table(rows);
  }
}

Result<int> Commands::run_chosen() const {
  for (const auto& [subcommand, action] : actions_) {
    if (subcommand->was_chosen()) return action(TRY(Locations::from_environment()));
  }
  return invalid("there is no command", "see sandbox-ctl --help");
}

}  // namespace sandboxd
