#pragma once

#include <functional>
#include <list>

#include "base/error.h"

namespace sandboxd {

// Parses options, positional arguments and subcommands with getopt_long. A parser that uses
// iostreams, as CLI11 does, would add their start-up time to every sandbox-run.
class CommandLine {
 public:
  CommandLine(std::string name, std::string summary, std::string examples = {})
      : name_(std::move(name)), summary_(std::move(summary)), examples_(std::move(examples)) {}

  // The help lists the options and subcommands that are added from now on under this heading.
  void topic(std::string_view heading) { topic_ = heading; }

  // `names` is like "--memory", "-C" or "-q,--quiet", or like "ID" for a positional argument. The
  // texts must outlast the parse.
  void flag(std::string_view names, bool& into, std::string_view help);
  void value(std::string_view names, std::string_view value_name, std::optional<std::string>& into,
             std::string_view help);
  void values(std::string_view names, std::string_view value_name, std::vector<std::string>& into,
              std::string_view help);
  void required(std::string_view name, std::string& into, std::string_view help);
  // Options end at the first non-option argument. It and all later ones go to `into` unchanged.
  void command(std::vector<std::string>& into) { command_ = &into; }
  CommandLine& subcommand(std::string_view name, std::string summary);

  // The options that were parsed, each as one word that would parse the same again.
  [[nodiscard]] const std::vector<std::string>& given() const { return given_; }
  [[nodiscard]] bool was_chosen() const { return chosen_; }
  // Returns false if it printed the help or the version, so that the program should exit.
  Result<bool> parse(std::vector<std::string> arguments);

 private:
  struct Option {
    std::string_view names;
    // Empty for a flag.
    std::string_view value_name;
    std::string_view help;
    std::function<void(std::string)> take;
    bool repeats = false;
    bool is_required = false;
    std::string_view topic;

    [[nodiscard]] bool positional() const { return !names.starts_with('-'); }
    [[nodiscard]] std::string_view long_name() const;
  };

  struct Syntax;

  void add(Option option);
  // Leaves the non-option arguments in `arguments`.
  Result<> take_options(std::vector<std::string>& arguments);
  Result<> take_positionals(std::span<const std::string> arguments);
  [[nodiscard]] Failure unknown(std::string_view word) const;
  [[nodiscard]] std::string usage() const;
  void print_help() const;

  std::string name_;
  std::string summary_;
  std::string examples_;
  std::string_view topic_;
  // The heading under which its parent lists it.
  std::string_view listed_under_;
  std::vector<Option> options_;
  std::list<CommandLine> subcommands_;
  std::vector<std::string>* command_ = nullptr;
  std::vector<std::string> given_;
  bool chosen_ = false;
};

}  // namespace sandboxd
