#pragma once

#include <functional>

#include "host/identity.h"
#include "policy/caller.h"

// The user's own git settings, as a sandbox gets them.

namespace sandboxd {

inline constexpr const char* kGitSettingsFile = "/.gitconfig";
inline constexpr const char* kSystemGitConfig = "/etc/gitconfig";

struct GeneratedFile {
  std::string path;
  std::string content;
};

struct GitSettingsSource {
  GitUser user;
  // The sandbox cannot read kSystemGitConfig itself.
  bool system_is_hidden = false;
  // Returns the content of a host file, or nullopt if the sandbox must not see it.
  std::function<std::optional<std::string>(const std::string& path)> read;
  // Whether the sandbox has this absolute path, or a program of this name.
  std::function<bool(const std::string& name)> has;
};

// kGitSettingsFile and the files that it names, without credentials and signing. Conditional
// includes stay conditional, so that git decides them for each repository.
[[nodiscard]] std::vector<GeneratedFile> generate_git_settings(const Identity& identity,
                                                               const GitSettingsSource& source);

// Whether a repository's configuration makes git sign commits or tags.
[[nodiscard]] bool demands_signing(std::string_view config);
// Environment variables that turn off commit and tag signing.
[[nodiscard]] Environment variables_against_signing();

}  // namespace sandboxd
