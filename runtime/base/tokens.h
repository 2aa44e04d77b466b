// Secrets that a client shows to prove who it is.
#pragma once

#include <sodium.h>

#include <string>
#include <string_view>

#include "base/text.h"
#include "base/tree/hash.h"

namespace sandboxd {

// Takes the same time wherever the two differ.
[[nodiscard]] inline bool is_same_secret(std::string_view given, std::string_view wanted) {
  return given.size() == wanted.size() &&
         sodium_memcmp(given.data(), wanted.data(), given.size()) == 0;
}

// A token of 128 bits that tells nothing of `secret`, or of the token for another purpose.
[[nodiscard]] inline std::string derive_token(std::string_view secret, std::string_view purpose) {
  Hasher hasher;
  hasher.add_field(secret);
  hasher.add_field(purpose);
  return std::move(hasher).hex();
}

}  // namespace sandboxd
