#pragma once

#include <set>
#include <shared_mutex>

#include "store/base_store.h"
#include "workspace/worker_launcher.h"

namespace sandboxd {

// Makes the frozen copies of sources that clones are built on, which are called bases, and removes
// those that none needs.
class Clones {
 public:
  Clones(const BaseStore& bases, const WorkerLauncher& workers)
      : bases_(bases), workers_(workers) {}

  // No base is removed while the result is held. Hold it until the workspace that needs them is
  // listed.
  [[nodiscard]] std::shared_lock<std::shared_mutex> keep_all() { return std::shared_lock(mutex_); }

  struct Frozen {
    // Topmost first.
    std::vector<std::string> bases;
    std::uint64_t new_bytes = 0;
    std::vector<std::string> warnings;
  };
  Result<Frozen> freeze(const std::string& source, const std::vector<std::string>& skipped,
                        std::uint64_t most_bytes, const WorkerObserver& observer) const;

  // An unused whole copy speeds up the next clone, so it is kept until it is `least_age` old. Gives
  // the bytes that were freed.
  std::uint64_t remove_unused(const std::function<std::set<std::string>()>& in_use,
                              Millis least_age);

 private:
  const BaseStore& bases_;
  const WorkerLauncher& workers_;
  std::shared_mutex mutex_;
};

}  // namespace sandboxd
