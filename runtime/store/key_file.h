// keys.json, which has a hash of each API key. A secret has 256 random bits, so a fast hash will
// do.
#pragma once

#include <string>
#include <string_view>

#include "store/records.h"

namespace sandboxd {

[[nodiscard]] std::string hash_of_secret(std::string_view secret);
Result<> check_key(const KeyInfo& info);
Result<KeyFile> read_key_file(const std::string& path);
Result<> write_key_file(const std::string& path, const KeyFile& file);

}  // namespace sandboxd
