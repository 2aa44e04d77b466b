#pragma once

#include <memory>

#include "base/json.h"
#include "cli/command_line.h"
#include "cli/program.h"
#include "client/client.h"
#include "policy/locations.h"

namespace sandboxd {

// The subcommands of sandbox-ctl. Each family declares its own, with the options that they read.
class Commands {
 public:
  using Action = std::function<Result<int>(const Locations&)>;

  explicit Commands(CommandLine& root) : root_(root) {}

  [[nodiscard]] CommandLine& root() { return root_; }
  // Allocates an options struct that lives as long as this object.
  template <class Options>
  Options& options() {
    auto made = std::make_shared<Options>();
    storage_.push_back(made);
    return *made;
  }
  void on(const CommandLine& subcommand, Action action) {
    actions_.emplace_back(&subcommand, std::move(action));
  }
  template <class Options>
  CommandLine& on(CommandLine& subcommand, Result<int> (*action)(const Locations&, const Options&),
                  const Options& options) {
    on(subcommand,
       [action, &options](const Locations& locations) { return action(locations, options); });
    return subcommand;
  }
  template <class Options>
  CommandLine& add(std::string_view name, std::string summary,
                   Result<int> (*action)(const Locations&, const Options&),
                   const Options& options) {
    return on(root_.subcommand(name, std::move(summary)), action, options);
  }

  // Runs the first declared of the chosen subcommands. A group counts as chosen along with its
  // member, so declare a group's default action after its members.
  [[nodiscard]] Result<int> run_chosen() const;

 private:
  CommandLine& root_;
  std::vector<std::shared_ptr<void>> storage_;
  std::vector<std::pair<const CommandLine*, Action>> actions_;
};

// Sends one request on a new connection, prints its progress, and returns the reply.
template <class Answer>
Result<Answer> ask(const Locations& locations, const Request& request) {
  const Fd daemon = TRY(connect_to_daemon(locations));
  TRY(send_request(daemon, request));
  return await_reply<Answer>(daemon, [](const std::string& text) { print_note(text); });
}

Result<std::uint64_t> number_of(std::string_view option, const std::optional<std::string>& text,
                                std::uint64_t fallback);
void print_listing(bool as_json, const Json& json,
                   const std::vector<std::vector<std::string>>& rows);

void add_workspace_commands(Commands& commands);
void add_list_command(Commands& commands);
void add_init_command(Commands& commands);
void add_update_commands(Commands& commands);
void add_review_commands(Commands& commands);
void add_copy_command(Commands& commands);
void add_repl_command(Commands& commands);
void add_analyze_command(Commands& commands);
void add_plan_commands(Commands& commands);
void add_rootfs_commands(Commands& commands);
void add_key_commands(Commands& commands);
void add_ui_command(Commands& commands);
void add_secret_commands(Commands& commands);
void add_home_commands(Commands& commands);
void add_question_commands(Commands& commands);
void add_history_command(Commands& commands);
void add_events_command(Commands& commands);
void add_doctor_command(Commands& commands);
void add_daemon_commands(Commands& commands);
void add_config_commands(Commands& commands);

}  // namespace sandboxd
