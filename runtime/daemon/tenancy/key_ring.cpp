#include "daemon/tenancy/key_ring.h"

#include <sodium.h>

#include <algorithm>

#include "base/files.h"
#include "base/names.h"
#include "base/tokens.h"
#include "store/formats.h"
#include "store/records.h"

namespace sandboxd {
namespace {

// A key's name, a dot and a workspace's name must fit in a workspace id.
constexpr std::size_t kLongestKeyName = 24;

std::string hash_of_secret(std::string_view secret) {
  std::array<unsigned char, crypto_generichash_BYTES> hash{};
  crypto_generichash(hash.data(), hash.size(),
                     reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), nullptr,
                     0);
  std::array<char, (2 * crypto_generichash_BYTES) + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), hash.data(), hash.size());
}

Result<> check_new_key(const KeyInfo& info) {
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

const std::string& name_of_key(const std::shared_ptr<Key>& key) { return key->info.name; }

}  // namespace

std::string token_of(const Key* key, const WorkspaceRecord& workspace) {
  return derive_token(key != nullptr ? key->hash : "", workspace.unique_name());
}

KeyRing::KeyRing(std::string path) : path_(std::move(path)) {
  if (const auto loaded = load(); !loaded) {
    loaded_ = fail(ErrorKind::file_system, cat("cannot read ", path_, ": ", loaded.error().message),
                   "mend or delete it, and run sandbox-ctl stop");
  }
}

Result<> KeyRing::load() {
  const auto text = read_file(path_);
  if (!text && text.error().error_number == ENOENT) return {};
  KeyFile file = TRY(from_stored<KeyFile>(TRY(text)));
  for (KeyFile::Entry& stored : file.keys)
    keys_.push_back(std::make_shared<Key>(std::move(stored.info), std::move(stored.hash)));
  return {};
}

KeyRing::List KeyRing::current() const {
  const std::scoped_lock lock(mutex_);
  return keys_;
}

Result<> KeyRing::replace_with(List keys) {
  TRY(loaded_);
  KeyFile file;
  for (const auto& key : keys) file.keys.push_back({key->info, key->hash});
  TRY(replace_file(path_, to_stored(file), Durability::survives_power_cut));
  const std::scoped_lock lock(mutex_);
  keys_ = std::move(keys);
  return {};
}

Result<std::vector<KeyInfo>> KeyRing::list() const {
  TRY(loaded_);
  const std::scoped_lock lock(mutex_);
  std::vector<KeyInfo> all;
  all.reserve(keys_.size());
  for (const auto& key : keys_) all.push_back(key->info);
  return all;
}

Result<std::string> KeyRing::add(KeyInfo info, std::string_view prefix) {
  TRY(check_new_key(info));
  const std::scoped_lock writing(write_mutex_);
  List keys = current();
  if (std::ranges::count(keys, info.name, name_of_key) > 0) {
    return fail(ErrorKind::conflict, cat("there is a key called '", info.name, "' already"),
                "choose another name, or revoke that one first");
  }
  std::string secret = cat(prefix, random_hex(32));
  info.created = unix_milliseconds();
  keys.push_back(std::make_shared<Key>(std::move(info), hash_of_secret(secret)));
  TRY(replace_with(std::move(keys)));
  return secret;
}

Result<> KeyRing::revoke(const std::string& name) {
  TRY(loaded_);
  const std::scoped_lock writing(write_mutex_);
  List keys = current();
  const auto found = std::ranges::find(keys, name, name_of_key);
  if (found == keys.end()) {
    return fail(ErrorKind::not_found, cat("there is no key called '", name.substr(0, 64), "'"),
                "sandbox-ctl key list shows them");
  }
  // This comes before the write, so that the key stops working even if the disk is full.
  (*found)->revoked = true;
  keys.erase(found);
  return in_context(replace_with(std::move(keys)), "it is revoked only until the daemon stops");
}

Result<std::shared_ptr<const Key>> KeyRing::find(const SignInRequest& request,
                                                 const WorkspaceRecord* workspace) const {
  TRY(loaded_);
  const std::string hash = hash_of_secret(request.secret);
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Key> found;
  for (const auto& key : keys_) {
    if (request.workspace_id.empty()
            ? is_same_secret(hash, key->hash)
            : workspace != nullptr &&
                  is_same_secret(request.secret,
                                 derive_token(token_of(key.get(), *workspace), request.purpose)))
      found = key;
  }
  if (found && !found->revoked) return found;
  return fail(ErrorKind::not_found, "the key is wrong, or has been revoked",
              "ask the server's operator for one");
}

std::optional<KeyLimits> KeyRing::limits_of(const std::string& owner) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(keys_, owner, name_of_key);
  return found == keys_.end() ? std::nullopt : std::optional((*found)->info.limits);
}

}  // namespace sandboxd
