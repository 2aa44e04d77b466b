#include "daemon/housekeeping.h"

#include "telemetry/log.h"
#include "workspace/operations/options.h"

namespace sandboxd {

void Housekeeping::schedule() {
  if (is_scheduled_.exchange(true)) return;
  scheduler_.background.post([this] {
    run();
    is_scheduled_ = false;
  });
}

void Housekeeping::run() {
  constexpr std::chrono::seconds kCollectionInterval{30};
  keys_.refresh();
  if (Clock::now() >= next_collection_) {
    next_collection_ = Clock::now() + kCollectionInterval;
    collector_.collect(false);
    for (const auto& workspace : table_.all()) {
      // A workspace that is in an operation is saved in a later round.
      if (const auto locked = workspace->try_lock()) locked->state.save();
    }
  }
  quotas_.stop_those_over_disk();
  for (const auto& workspace : table_.all()) {
    const auto since = idle_since(*workspace, Idleness::no_clients);
    stop_if_dead(*workspace);
    if (is_overdue(*workspace->state().record()))
      log_if_failed(
          scheduler_.threads.start([this, workspace] { collector_.end_if_overdue(*workspace); }));
    // Its services may be slow to save, and the next check of the quotas must not wait for them.
    if (since && Clock::now() - *since >= idle_timeout_)
      log_if_failed(scheduler_.threads.start(
          [workspace, since] { stop_if_unused_since(*workspace, *since); }));
  }
}

}  // namespace sandboxd
