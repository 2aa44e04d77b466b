#pragma once

#include <functional>
#include <memory>

#include "base/error.h"

namespace CLI {  // NOLINT(readability-identifier-naming): the library's name
class App;
}

namespace sandboxd {

// The part of CLI11 that our programs use. It keeps that header, which is slow to compile, in one
// file.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& summary, const std::string& examples);

  void flag(const std::string& names, bool& into, const std::string& help);
  // `names` is like "-C" or "--memory", or like "ID" for a positional argument.
  void value(const std::string& names, const std::string& value_name,
             std::optional<std::string>& into, const std::string& help);
  void values(const std::string& names, const std::string& value_name,
              std::vector<std::string>& into, const std::string& help);
  void required(const std::string& name, std::string& into, const std::string& help);
  CommandLine subcommand(const std::string& name, const std::string& help);

  [[nodiscard]] bool was_chosen() const;
  // Where the options end, for a program whose other arguments are a command, to be taken verbatim.
  [[nodiscard]] std::size_t count_leading_options(std::span<const std::string> arguments) const;
  // False if it has printed the help or the version, and nothing is left to do.
  Result<bool> parse(std::span<const std::string> arguments);

 private:
  CommandLine(std::shared_ptr<CLI::App> root, CLI::App* app) : root_(std::move(root)), app_(app) {}

  std::shared_ptr<CLI::App> root_;
  CLI::App* app_;
};

}  // namespace sandboxd
