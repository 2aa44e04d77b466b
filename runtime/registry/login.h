#pragma once

#include <functional>

#include "registry/docker_config.h"

namespace sandboxd {

// $DOCKER_CONFIG/config.json, or ~/.docker/config.json.
[[nodiscard]] std::string docker_config_file(const std::string& home);

// The user's login for a repository, which may be empty. This runs the credential helper that the
// file names. A helper that fails is only warned of, since the image may be public.
Result<RegistryLogin> find_login(const std::string& config_file, const ImageReference& reference,
                                 const std::function<void(const std::string&)>& warn);

}  // namespace sandboxd
