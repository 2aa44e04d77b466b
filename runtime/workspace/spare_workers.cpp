#include "workspace/spare_workers.h"

namespace sandboxd {

Result<InitProcess> SpareWorkers::take() {
  std::unique_lock lock(mutex_);
  last_used_ = Clock::now();
  while (!ready_.empty()) {
    InitProcess worker = std::move(ready_.front());
    ready_.pop_front();
    if (worker.alive()) return worker;
  }
  wanted_ = std::min(wanted_ + 1, most_);
  lock.unlock();
  return start_();
}

void SpareWorkers::retire(InitProcess worker) {
  // The caller's next steps get the CPUs first.
  constexpr Millis kDelay{10};
  worker.kill();
  scheduler_.background.post([this, worker = std::move(worker)] { refill(); }, kDelay);
}

void SpareWorkers::refill() {
  std::unique_lock lock(mutex_);
  if (std::exchange(is_refilling_, true)) return;
  while (ready_.size() < wanted_ && !scheduler_.is_stopping()) {
    lock.unlock();
    auto worker = start_();
    lock.lock();
    if (!worker) break;
    ready_.push_back(std::move(*worker));
  }
  is_refilling_ = false;
}

void SpareWorkers::drop_unused_since(Clock::time_point cutoff) {
  const std::scoped_lock lock(mutex_);
  if (last_used_ > cutoff || wanted_ == 0) return;
  wanted_ = 0;
  scheduler_.background.post([ready = std::exchange(ready_, {})] {});
}

}  // namespace sandboxd
