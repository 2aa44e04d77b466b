#pragma once

#include "base/error.h"

namespace sandboxd {

// The sysctls through which distributions restrict user namespaces, as text.
struct NamespaceSettings {
  std::string apparmor_restricts;
  std::string unprivileged_clone;
  std::string most_user_namespaces;

  static NamespaceSettings of_this_host();
};

[[nodiscard]] std::string namespace_remedy(int error_number, const NamespaceSettings& settings);
// A failure to create or use namespaces, with the remedy for this host.
[[nodiscard]] Failure namespace_failure(const Error& error);

}  // namespace sandboxd
