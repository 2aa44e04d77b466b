#pragma once

#include "daemon/tenancy/quotas.h"
#include "workspace/collector.h"

namespace sandboxd {

// The periodic work on workspaces: expiry, saving records, disk quotas, and stopping idle ones.
class Housekeeping {
 public:
  Housekeeping(Scheduler& scheduler, WorkspaceTable& table, Collector& collector, KeyRing& keys,
               Quotas& quotas, Millis idle_timeout)
      : scheduler_(scheduler),
        table_(table),
        collector_(collector),
        keys_(keys),
        quotas_(quotas),
        idle_timeout_(idle_timeout) {}

  // Starts a round in the background, unless the last one is still going.
  void schedule();

 private:
  void run();

  Scheduler& scheduler_;
  WorkspaceTable& table_;
  Collector& collector_;
  KeyRing& keys_;
  Quotas& quotas_;
  Millis idle_timeout_;
  std::atomic<bool> is_scheduled_ = false;
  Clock::time_point next_collection_;
};

}  // namespace sandboxd
