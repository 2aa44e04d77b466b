#include "store/key_file.h"

#include <sodium.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/names.h"
#include "store/formats.h"

namespace sandboxd {

std::string hash_of_secret(std::string_view secret) {
  std::array<unsigned char, crypto_generichash_BYTES> hash{};
  crypto_generichash(hash.data(), hash.size(),
                     reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), nullptr,
                     0);
  std::array<char, (2 * crypto_generichash_BYTES) + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), hash.data(), hash.size());
}

Result<> check_key(const KeyInfo& info) {
  // A key's name, a dot and a workspace's name must fit in a workspace id.
  constexpr std::size_t kLongestKeyName = 24;
  TRY(check_name(info.name, kLongestKeyName));
  if (info.name.contains('.') || info.name == kLocalOwner) {
    return invalid(cat("a key cannot be called '", info.name, "'"),
                   cat("choose a name with no dot, other than '", kLocalOwner, "'"));
  }
  const auto& [rate, workspaces, memory, disk] = info.limits;
  if (std::min({rate, workspaces, memory, disk}) == 0)
    return invalid("a key's limits must be above 0");
  return {};
}

Result<KeyFile> read_key_file(const std::string& path) {
  KeyFile file = TRY(from_stored<KeyFile>(TRY(read_file(path))));
  for (const KeyFile::Entry& entry : file.keys) TRY(check_key(entry.info));
  return file;
}

Result<> write_key_file(const std::string& path, const KeyFile& file) {
  return replace_file(path, to_stored(file), Durability::survives_power_cut);
}

}  // namespace sandboxd
