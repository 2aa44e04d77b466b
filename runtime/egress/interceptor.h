#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "egress/trust_store.h"
#include "policy/network.h"
#include "spawn/init_process.h"

namespace sandboxd {

// The daemon's side of the worker that reads one sandbox's requests to the hosts that have a
// secret, a login or a request rule. Safe from any thread.
class Interceptor {
 public:
  Interceptor(const Identity& identity, TrustStore& trust) : identity_(identity), trust_(trust) {}

  // Makes the sandbox trust the worker for these rules' hosts. Programs read what they trust as
  // they start, so call it before a command does.
  Result<> prepare(const NetworkPolicy& rules);
  // The worker reports the connection's end with Relayed.
  Result<> intercept(const NetworkPolicy& rules, Interception terms, const Fd& client,
                     const Fd& server);

  // Null if none runs. Only the gateway's thread may read from it.
  [[nodiscard]] std::shared_ptr<const InitProcess> worker() const;
  // Its authorities go with it. Another is started when one is next needed.
  void drop_worker();

 private:
  Result<> add_authority(const NetworkPolicy& rules);

  const Identity& identity_;
  TrustStore& trust_;
  mutable std::mutex mutex_;
  std::shared_ptr<const InitProcess> worker_;
  // The host patterns for which the worker has an authority.
  std::set<std::string> covered_;
};

}  // namespace sandboxd
