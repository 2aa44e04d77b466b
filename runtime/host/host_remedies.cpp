#include "host/host_remedies.h"

#include "base/files.h"

namespace sandboxd {

NamespaceSettings NamespaceSettings::of_this_host() {
  const auto sysctl = [](std::string_view name) {
    return std::string(trim(read_file(cat("/proc/sys/", name)).value_or("")));
  };
  return {sysctl("kernel/apparmor_restrict_unprivileged_userns"),
          sysctl("kernel/unprivileged_userns_clone"), sysctl("user/max_user_namespaces")};
}

std::string namespace_remedy(int error_number, const NamespaceSettings& settings) {
  if (error_number == ENOSPC) {
    return settings.most_user_namespaces == "0"
               ? "user namespaces are off: raise the sysctl user.max_user_namespaces"
               : "there are too many namespaces: stop some sandboxes, or raise the user.max_* "
                 "sysctls";
  }
  if (error_number == ENOSYS || error_number == EINVAL) {
    return "sandboxd needs Linux 6.1 or later, with user namespaces";
  }
  if (error_number != EPERM && error_number != EACCES) return "";
  if (settings.apparmor_restricts == "1") {
    return "AppArmor restricts user namespaces here: install the profile "
           "share/sandboxd/apparmor/sandboxd into /etc/apparmor.d, and reload AppArmor";
  }
  if (settings.unprivileged_clone == "0")
    return "set the sysctl kernel.unprivileged_userns_clone to 1";
  return "in a container, start it with --security-opt seccomp=unconfined and --security-opt "
         "apparmor=unconfined; a sandbox cannot run inside another";
}

Failure namespace_failure(const Error& error) {
  const Error typed =
      error.as(error.kind == ErrorKind::conflict ? error.kind : ErrorKind::sandbox_setup);
  if (!error.remedy.empty()) return fail(typed);
  return fail(
      typed.with_remedy(namespace_remedy(error.error_number, NamespaceSettings::of_this_host())));
}

}  // namespace sandboxd
