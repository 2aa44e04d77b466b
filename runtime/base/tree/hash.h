#pragma once

#include <sodium/crypto_generichash.h>
#include <sodium/crypto_hash_sha256.h>

#include <string>

#include "base/folder.h"

namespace sandboxd {

// BLAKE2b, of 128 bits.
class Hasher {
 public:
  Hasher();
  void add_bytes(std::string_view bytes);
  // Adds the field with a length prefix, so that different lists of fields hash differently.
  void add_field(std::string_view field);
  [[nodiscard]] std::string hex() &&;

 private:
  crypto_generichash_state state_{};
};

// Hashes a file's content or a symlink's target.
Result<std::string> hash_of(const Folder& folder, const std::string& name, mode_t mode);

// The same as for a regular file with this content.
[[nodiscard]] std::string hash_of_content(std::string_view content);

[[nodiscard]] std::string hash_of_link(std::string_view target);

class Sha256 {
 public:
  Sha256() { crypto_hash_sha256_init(&state_); }
  void add(std::string_view bytes);
  [[nodiscard]] std::string hex() &&;

 private:
  crypto_hash_sha256_state state_{};
};

[[nodiscard]] std::string sha256_of_content(std::string_view content);
// The SHA-256 of a regular file, in hexadecimal. It does not move the file position.
Result<std::string> sha256_of(const Fd& file);

}  // namespace sandboxd
