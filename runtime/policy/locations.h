#pragma once

#include "base/error.h"

namespace sandboxd {

// The folders of one user's installation. All paths are absolute.
struct Locations {
  std::string home;
  std::string config_folder;
  std::string state_folder;
  // The daemon listens in the first. Clients try each, since a login may have created
  // /run/user/UID after the daemon started.
  std::vector<std::string> socket_folders;

  // From SANDBOX_HOME, or else the XDG variables and their defaults.
  static Result<Locations> from_environment();

  [[nodiscard]] std::string config_file() const { return config_folder + "/config.json"; }
  [[nodiscard]] std::string policies_folder() const { return config_folder + "/policies"; }
  [[nodiscard]] std::string projects_file() const { return config_folder + "/projects.json"; }
  [[nodiscard]] std::string workspaces_folder() const { return state_folder + "/workspaces"; }
  [[nodiscard]] std::string homes_folder() const { return state_folder + "/homes"; }
  // Not with the configuration, which people keep in a repository.
  [[nodiscard]] std::string secrets_folder() const { return state_folder + "/secrets"; }
  [[nodiscard]] std::string log_file() const { return state_folder + "/sandboxd.log"; }
};

inline constexpr const char* kSocketName = "daemon.sock";

// The variables that decide Locations, which is all that the daemon inherits from a client.
[[nodiscard]] std::vector<std::string> daemon_environment(const Locations& locations);

}  // namespace sandboxd
