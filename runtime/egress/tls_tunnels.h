#pragma once

#include <mutex>
#include <optional>

#include "policy/network.h"
#include "spawn/init_process.h"

namespace sandboxd {

// TLS to an https:// proxy. A confined worker speaks it, so that the daemon reads no handshake.
// Safe from any thread.
class TlsTunnels {
 public:
  explicit TlsTunnels(Identity identity) : identity_(std::move(identity)) {}

  // Gives a socket whose bytes go over `connection`, encrypted. Its first line is empty, or says
  // why the handshake failed.
  Result<Fd> encrypt(const Fd& connection, const Proxy& proxy);

 private:
  Identity identity_;
  std::mutex mutex_;
  std::optional<InitProcess> worker_;
};

}  // namespace sandboxd
