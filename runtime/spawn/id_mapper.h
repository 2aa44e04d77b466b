#pragma once

#include <map>
#include <mutex>

#include "spawn/identity.h"
#include "wire/launch_plan.h"

namespace sandboxd {

// For a daemon that is root: makes mounts through which the owner's files are the workload's.
class IdMapper {
 public:
  explicit IdMapper(Owner workload) : workload_(workload) {}

  // A detached mount of the source. It fails where the file system cannot be id-mapped.
  Result<Fd> map(const Mount& mount);

 private:
  Result<int> namespace_for(Owner owner);

  Owner workload_;
  std::mutex mutex_;
  std::map<Owner, Fd> namespaces_;
};

}  // namespace sandboxd
