#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ipc/key_messages.h"
#include "store/workspace_record.h"

namespace sandboxd {

struct Key {
  KeyInfo info;
  std::string hash;
  std::atomic<bool> revoked = false;
};

// The token that stands for a key in one workspace. It ends with either.
[[nodiscard]] std::string token_of(const Key* key, const WorkspaceRecord& workspace);

// The API keys. They are in the daemon's own file, or in one that something else hands out.
class KeyRing {
 public:
  using OnRevoked = std::function<void(const std::string& name)>;

  explicit KeyRing(std::string own_path, OnRevoked on_revoked = {});

  // Takes the keys from this file from now on. Empty stands for the daemon's own.
  Result<> follow(const std::string& path);
  // Rereads a file that is followed, unless it was read a moment ago.
  void refresh();

  Result<std::vector<KeyInfo>> list() const;
  // Gives the secret.
  Result<std::string> add(KeyInfo info, std::string_view prefix = kSecretPrefix);
  Result<> revoke(const std::string& name);
  // `workspace` is the one that the request names, if that exists.
  Result<std::shared_ptr<const Key>> find(const SignInRequest& request,
                                          const WorkspaceRecord* workspace) const;
  // Nothing for an owner with no key.
  [[nodiscard]] std::optional<KeyLimits> limits_of(const std::string& owner) const;

 private:
  using List = std::vector<std::shared_ptr<Key>>;

  [[nodiscard]] Result<List> current() const;
  // These three need `write_mutex_`.
  Result<> load(const std::string& path);
  [[nodiscard]] Result<List> editable() const;
  Result<> replace_with(List keys);

  const std::string own_path_;
  const OnRevoked on_revoked_;
  // Held across a read or a write of the file. Readers of the keys never take it.
  std::mutex write_mutex_;
  std::string followed_path_;
  Clock::time_point next_read_;
  mutable std::mutex mutex_;
  List keys_;
  // While the file cannot be read, no key signs in, and the file is not written over.
  Result<> loaded_;
};

}  // namespace sandboxd
