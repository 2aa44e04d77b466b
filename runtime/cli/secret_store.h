#pragma once

#include "policy/locations.h"
#include "policy/policy.h"

namespace sandboxd {

// The secrets of `sandbox-ctl secret`: a file for each, which only the user can read.
class SecretStore {
 public:
  explicit SecretStore(const Locations& locations) : folder_(locations.secrets_folder()) {}

  // `typed` may be as an editor saves it.
  [[nodiscard]] Result<> set(const std::string& name, std::string_view typed) const;
  // Empty if there is none.
  [[nodiscard]] Result<std::string> get(const std::string& name) const;
  [[nodiscard]] Result<> remove(const std::string& name) const;
  // The time at which each was set, in milliseconds since 1970.
  [[nodiscard]] std::map<std::string, std::int64_t> list() const;

 private:
  std::string folder_;
};

// Takes each value from this process's environment, or else from the store.
Result<> find_secret_values(NetworkPolicy& network, const Locations& locations);
// For a program that is about to use them.
Result<> check_secrets_are_found(const NetworkPolicy& network);

}  // namespace sandboxd
