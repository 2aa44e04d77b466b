#pragma once

#include <atomic>
#include <memory>
#include <mutex>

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

// The API keys. Only a hash of each is kept. A secret has 256 random bits, so a fast hash will do.
class KeyRing {
 public:
  explicit KeyRing(std::string path);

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

  Result<> load();
  [[nodiscard]] List current() const;
  Result<> replace_with(List keys);

  const std::string path_;
  // While the file cannot be read, no key works, and the file is not written over.
  Result<> loaded_;
  // Held across a write to the disk. Readers never take it.
  std::mutex write_mutex_;
  mutable std::mutex mutex_;
  List keys_;
};

}  // namespace sandboxd
