#pragma once

#include <optional>

#include "policy/locations.h"

namespace sandboxd {

struct PullOptions {
  std::string reference;
  std::optional<std::string> name;
  std::optional<std::string> login_host;
  bool plain_http = false;
};

// Fetches an image from a registry, has the daemon import it, and prints its name.
Result<int> pull_image(const Locations& locations, const PullOptions& options);

}  // namespace sandboxd
