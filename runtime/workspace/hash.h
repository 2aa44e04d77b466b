#pragma once

#include <sodium/crypto_generichash.h>

#include <string>

#include "base/folder.h"

namespace sandboxd {

// BLAKE2b, of 128 bits.
class Hasher {
 public:
  Hasher();
  void add_bytes(std::string_view bytes);
  // With its length, so that two lists of fields never hash as one.
  void add_field(std::string_view field);
  [[nodiscard]] std::string hex() &&;

 private:
  crypto_generichash_state state_{};
};

// Of a file's content, or a link's target.
Result<std::string> hash_of(const Folder& folder, const std::string& name, mode_t mode);

}  // namespace sandboxd
