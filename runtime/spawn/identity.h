#pragma once

#include <sys/types.h>

#include "base/error.h"

namespace sandboxd {

struct Owner {
  uid_t uid = 0;
  gid_t gid = 0;
  auto operator<=>(const Owner&) const = default;
};

// Who a workload is. An ordinary user's is that user, inside and out. Root's is an ordinary user
// inside, and an id with no account on the host.
struct Identity {
  Owner inside;
  Owner on_host;
  // True if `on_host` is not the daemon's own.
  bool switched = false;
  std::string user_name;
  std::string group_name;

  static Result<Identity> of_this_daemon(std::uint32_t root_workload_id);

  // Hands a file that the daemon made to the workload.
  [[nodiscard]] Result<> give(int folder, const std::string& name = "") const;
};

}  // namespace sandboxd
