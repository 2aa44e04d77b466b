#include "tools/cli/command_line.h"

#include <CLI/CLI.hpp>

#include "base/version.h"
#include "tools/cli/program.h"

namespace sandboxd {
namespace {

const CLI::App* deepest_chosen(const CLI::App* app) {
  const auto chosen = app->get_subcommands();
  return chosen.empty() ? app : deepest_chosen(chosen.front());
}

Failure unexpected_argument(const CLI::App& root, const std::string& hint) {
  const std::vector<std::string> extras = root.remaining(true);
  const std::string word = extras.empty() ? "" : extras.front().substr(0, extras.front().find('='));
  const CLI::App* app = deepest_chosen(&root);
  std::vector<std::string> names;
  for (const CLI::Option* option : app->get_options()) names.push_back(option->get_name());
  for (const CLI::App* command : app->get_subcommands({})) names.push_back(command->get_name());
  return invalid(
      cat(word.starts_with('-') ? "unknown option '" : "unexpected argument '", word, "'"),
      suggest(word, std::vector<std::string_view>(names.begin(), names.end()), hint));
}

}  // namespace

CommandLine::CommandLine(const std::string& program, const std::string& summary,
                         const std::string& examples)
    : root_(std::make_shared<CLI::App>(summary, program)), app_(root_.get()) {
  app_->footer("Examples:\n" + examples);
  app_->set_version_flag("--version", cat(program, ' ', kVersion));
  app_->require_subcommand(0, 1);
}

void CommandLine::flag(const std::string& names, bool& into, const std::string& help) {
  app_->add_flag(names, into, help);
}

void CommandLine::value(const std::string& names, const std::string& value_name,
                        std::optional<std::string>& into, const std::string& help) {
  app_->add_option_function<std::string>(
          names, [&into](const std::string& text) { into = text; }, help)
      ->type_name(value_name)
      ->multi_option_policy(names.starts_with('-') ? CLI::MultiOptionPolicy::TakeLast
                                                   : CLI::MultiOptionPolicy::Throw);
}

void CommandLine::values(const std::string& names, const std::string& value_name,
                         std::vector<std::string>& into, const std::string& help) {
  app_->add_option(names, into, help)
      ->type_name(value_name)
      ->allow_extra_args(!names.starts_with('-'));
}

void CommandLine::required(const std::string& name, std::string& into, const std::string& help) {
  app_->add_option(name, into, help)->type_name("")->required();
}

CommandLine CommandLine::subcommand(const std::string& name, const std::string& help) {
  return {root_, app_->add_subcommand(name, help)->footer("")};
}

bool CommandLine::was_chosen() const { return app_->parsed(); }

std::size_t CommandLine::count_leading_options(std::span<const std::string> arguments) const {
  std::size_t count = 0;
  while (count < arguments.size() && arguments[count].starts_with('-') &&
         arguments[count] != "--") {
    const CLI::Option* option = app_->get_option_no_throw(arguments[count]);
    count += option != nullptr && option->get_items_expected_min() > 0 ? 2U : 1U;
  }
  return std::min(count, arguments.size());
}

Result<bool> CommandLine::parse(std::span<const std::string> arguments) {
  const std::string hint = cat("see ", app_->get_name(), " --help");
  try {
    app_->parse(std::vector(arguments.rbegin(), arguments.rend()));
    return true;
  } catch (const CLI::CallForVersion& version) {
    print(cat(version.what(), '\n'));
  } catch (const CLI::CallForHelp&) {
    print(app_->help());
  } catch (const CLI::ExtrasError&) {
    return unexpected_argument(*app_, hint);
  } catch (const CLI::ParseError& error) {
    return invalid(error.what(), hint);
  }
  return false;
}

}  // namespace sandboxd
