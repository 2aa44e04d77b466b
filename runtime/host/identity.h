#pragma once

#include <sys/types.h>

#include "base/error.h"

namespace sandboxd {

struct UserIds {
  uid_t uid = 0;
  gid_t gid = 0;
  auto operator<=>(const UserIds&) const = default;
};

// The user that a workload runs as. If the daemon is an ordinary user, it is that user, both inside
// the sandbox and on the host. If the daemon is root, it is an ordinary user inside, and an id with
// no account on the host.
struct Identity {
  UserIds inside;
  UserIds on_host;
  // True if `on_host` differs from the daemon's ids.
  bool uses_other_host_id = false;
  std::string user_name;
  std::string group_name;

  static Result<Identity> of_this_daemon(std::uint32_t root_workload_id);

  // Makes the workload's user the owner of a file that the daemon created.
  [[nodiscard]] Result<> chown_to_workload(int folder, const std::string& name = "") const;
};

}  // namespace sandboxd
