#pragma once

#include <memory>

#include "base/locations.h"
#include "tools/cli/command_line.h"

namespace sandboxd {

// The subcommands of sandbox-ctl. Each family declares its own, with the options that they read.
class Commands {
 public:
  using Action = std::function<Result<int>(const Locations&)>;

  explicit Commands(CommandLine& root) : root_(root) {}

  [[nodiscard]] CommandLine& root() { return root_; }
  // Storage for options, which lasts as long as this does.
  template <class Options>
  Options& options() {
    auto made = std::make_shared<Options>();
    storage_.push_back(made);
    return *made;
  }
  void on(const CommandLine& subcommand, Action action) {
    actions_.emplace_back(&subcommand, std::move(action));
  }
  // Runs the first that was declared of those chosen, so declare a group's default after its
  // members.
  [[nodiscard]] Result<int> run_chosen() const;

 private:
  CommandLine& root_;
  std::vector<std::shared_ptr<void>> storage_;
  std::vector<std::pair<const CommandLine*, Action>> actions_;
};

void add_doctor_command(Commands& commands);
void add_daemon_commands(Commands& commands);
void add_config_commands(Commands& commands);

}  // namespace sandboxd
