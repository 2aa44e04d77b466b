#include "daemon/tenancy/key_ring.h"

#include <algorithm>
#include <cerrno>

#include "base/names.h"
#include "base/path.h"
#include "base/tokens.h"
#include "store/key_file.h"

namespace sandboxd {
namespace {

const std::string& name_of_key(const std::shared_ptr<Key>& key) { return key->info.name; }

}  // namespace

std::string token_of(const Key* key, const WorkspaceRecord& workspace) {
  return derive_token(key != nullptr ? key->hash : "", workspace.unique_name());
}

KeyRing::KeyRing(std::string own_path, OnRevoked on_revoked)
    : own_path_(std::move(own_path)), on_revoked_(std::move(on_revoked)) {
  if (const auto loaded = load(own_path_); !loaded && loaded.error().error_number != ENOENT)
    loaded_ = fail(loaded.error().with_remedy("mend or delete it, and run sandbox-ctl stop"));
}

Result<> KeyRing::load(const std::string& path) {
  auto file = read_key_file(path);
  if (!file)
    return fail(file.error().while_doing("cannot read " + path).as(ErrorKind::file_system));
  std::unique_lock lock(mutex_);
  const List before = std::exchange(keys_, {});
  for (KeyFile::Entry& entry : file->keys) {
    const auto same = std::ranges::find(before, entry.hash, &Key::hash);
    keys_.push_back(same != before.end() && (*same)->info == entry.info
                        ? *same
                        : std::make_shared<Key>(entry.info, entry.hash));
  }
  loaded_ = {};
  const List now = keys_;
  lock.unlock();
  for (const auto& key : before) {
    // One whose role or limits have changed only has to sign in again.
    if (std::ranges::count(now, key) == 0) key->revoked = true;
    if (std::ranges::count(now, key->hash, &Key::hash) == 0 && on_revoked_)
      on_revoked_(key->info.name);
  }
  return {};
}

Result<> KeyRing::follow(const std::string& path) {
  const std::string wanted =
      path.empty() || real_path(path).value_or(path) == real_path(own_path_).value_or(own_path_)
          ? ""
          : path;
  const std::scoped_lock writing(write_mutex_);
  if (wanted == followed_path_) return {};
  if (!followed_path_.empty())
    return fail(ErrorKind::conflict, "the daemon takes its keys from " + followed_path_,
                "give that file to --keys, or run sandbox-ctl stop");
  TRY(load(wanted));
  followed_path_ = wanted;
  return {};
}

void KeyRing::refresh() {
  const std::unique_lock writing(write_mutex_, std::try_to_lock);
  if (!writing || followed_path_.empty() || Clock::now() < next_read_) return;
  next_read_ = Clock::now() + Millis(250);
  Result<> loaded = load(followed_path_);
  const std::scoped_lock lock(mutex_);
  loaded_ = std::move(loaded);
}

Result<KeyRing::List> KeyRing::current() const {
  const std::scoped_lock lock(mutex_);
  TRY(loaded_);
  return keys_;
}

Result<KeyRing::List> KeyRing::editable() const {
  if (followed_path_.empty()) return current();
  return fail(ErrorKind::conflict, "the daemon takes its keys from " + followed_path_,
              "change the keys where that file was made, and hand it out again");
}

Result<> KeyRing::replace_with(List keys) {
  KeyFile file;
  for (const auto& key : keys) file.keys.push_back({key->info, key->hash});
  TRY(write_key_file(own_path_, file));
  const std::scoped_lock lock(mutex_);
  keys_ = std::move(keys);
  return {};
}

Result<std::vector<KeyInfo>> KeyRing::list() const {
  std::vector<KeyInfo> all;
  for (const auto& key : TRY(current())) all.push_back(key->info);
  return all;
}

Result<std::string> KeyRing::add(KeyInfo info, std::string_view prefix) {
  TRY(check_key(info));
  const std::scoped_lock writing(write_mutex_);
  List keys = TRY(editable());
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
  std::unique_lock writing(write_mutex_);
  List keys = TRY(editable());
  const auto found = std::ranges::find(keys, name, name_of_key);
  if (found == keys.end()) {
    return fail(ErrorKind::not_found, cat("there is no key called '", name.substr(0, 64), "'"),
                "sandbox-ctl key list shows them");
  }
  // This comes before the write, so that the key stops working even if the disk is full.
  (*found)->revoked = true;
  keys.erase(found);
  const Result<> written = replace_with(std::move(keys));
  writing.unlock();
  if (on_revoked_) on_revoked_(name);
  return in_context(written, "it is revoked only until the daemon stops");
}

Result<std::shared_ptr<const Key>> KeyRing::find(const SignInRequest& request,
                                                 const WorkspaceRecord* workspace) const {
  const std::string hash = hash_of_secret(request.secret);
  std::shared_ptr<const Key> found;
  for (const auto& key : TRY(current())) {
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
