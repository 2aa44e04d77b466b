#pragma once

#include <atomic>
#include <mutex>

#include "base/environment.h"
#include "base/folder.h"
#include "ipc/init_config.h"

namespace sandboxd {

// The certificate authorities that a sandbox's programs trust: the system's, the user's, and the
// gateway's. They are files in a host folder, which the sandbox sees read-only. Safe from any
// thread.
class TrustStore {
 public:
  // Makes the folder at `path`, and gives the mounts that show it. In an image, the system's own
  // file is left alone, since packages replace it.
  Result<std::vector<Mount>> create(const std::string& path, bool is_for_image);
  // Takes PEM.
  Result<> add(std::string_view certificates);
  // Points programs to the store, if it has more than the system's authorities.
  void set_variables(Environment& environment) const;

 private:
  std::mutex mutex_;
  Folder folder_;
  std::string bundle_;
  std::atomic<bool> has_additions_ = false;
};

}  // namespace sandboxd
