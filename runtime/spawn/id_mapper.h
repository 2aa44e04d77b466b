#pragma once

#include <map>
#include <mutex>

#include "host/identity.h"
#include "ipc/init_config.h"

namespace sandboxd {

// Used when the daemon is root: creates id-mapped mounts, in which the owner's files appear to
// belong to the workload.
class IdMapper {
 public:
  explicit IdMapper(UserIds workload) : workload_(workload) {}

  // A detached mount of the source. It fails where the file system cannot be id-mapped.
  Result<Fd> map(const Mount& mount);

 private:
  Result<int> namespace_for(UserIds owner);

  UserIds workload_;
  std::mutex mutex_;
  std::map<UserIds, Fd> namespaces_;
};

}  // namespace sandboxd
