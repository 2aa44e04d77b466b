// The logins in Docker's config.json, and the replies of its credential helpers.
#pragma once

#include "registry/reference.h"

namespace sandboxd {

struct RegistryLogin {
  std::string user;
  std::string password;
  // An OAuth 2 refresh token, which a token server takes in the place of a password.
  std::string identity_token;
  RECORD(RegistryLogin, user, password, identity_token)

  [[nodiscard]] bool empty() const { return *this == RegistryLogin{}; }
};

// What the file says about one repository.
struct DockerConfigEntry {
  RegistryLogin login;
  // The NAME of the program docker-credential-NAME, which is asked first.
  std::string helper;
  // The name that the helper knows the registry by, which may be a URL.
  std::string server;
};

Result<DockerConfigEntry> parse_docker_config(const std::string& name, std::string_view text,
                                              const ImageReference& reference);
Result<RegistryLogin> parse_helper_reply(std::string_view text);

}  // namespace sandboxd
