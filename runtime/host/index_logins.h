#pragma once

#include "host/package_settings.h"
#include "policy/policy.h"
#include "policy/url.h"

namespace sandboxd {

// Collects the user's logins to the package indexes that their settings name. None enters the
// sandbox: see IndexLogin.
class IndexLogins {
 public:
  IndexLogins(Policy& policy, const PackageSettings& settings)
      : policy_(policy), settings_(settings) {}

  // Takes the login that the URL has, or else the one in .netrc.
  void note_index(const Url& url);
  void add_basic(const Url& url, std::string_view user, std::string_view password);
  void add(const Url& url, std::string authorization);
  // `values` are those of .npmrc, with variables expanded.
  void add_from_npm(const Url& registry, const Environment& values);
  // Gives the policy the logins, of which those in .netrc count last.
  void finish();

 private:
  Policy& policy_;
  const PackageSettings& settings_;
  std::vector<Url> indexes_;
};

// The "login" and "password" that a .netrc has for the host. Its default entry is for no index.
[[nodiscard]] Environment netrc_entry(std::string_view text, const std::string& host);

}  // namespace sandboxd
