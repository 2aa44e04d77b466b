// What a registry and its token server answer during a login.
#pragma once

#include "base/error.h"

namespace sandboxd {

struct Challenge {
  // "bearer" or "basic".
  std::string scheme;
  // The token server's URL, and the name that it knows the registry by.
  std::string realm;
  std::string service;

  // Takes the values of all WWW-Authenticate headers, joined by commas. Bearer is preferred.
  static Result<Challenge> parse(std::string_view header);
};

// Takes a token server's JSON. The token is safe in a header.
Result<std::string> parse_token(std::string_view text);
// The message in a registry's JSON for an error, or "".
[[nodiscard]] std::string parse_registry_error(std::string_view text);

}  // namespace sandboxd
