#include "telemetry/event_bus.h"

namespace sandboxd {

EventBus::Subscription::Subscription(EventBus& bus, Filter filter, Fd ready)
    : bus_(bus), filter_(std::move(filter)), ready_(std::move(ready)) {
  const std::scoped_lock lock(bus_.mutex_);
  bus_.subscriptions_.push_back(this);
  bus_.has_subscribers_ = true;
}

EventBus::Subscription::~Subscription() {
  const std::scoped_lock lock(bus_.mutex_);
  std::erase(bus_.subscriptions_, this);
  bus_.has_subscribers_ = !bus_.subscriptions_.empty();
}

std::optional<Event> EventBus::Subscription::take() {
  std::unique_lock lock(bus_.mutex_);
  if (queue_.empty()) return std::nullopt;
  if (dropped_ > 0)
    return Event{
        .type = EventType::lost, .time = queue_.front()->time, .count = std::exchange(dropped_, 0)};
  const std::shared_ptr<const Event> oldest = std::move(queue_.front());
  queue_.pop_front();
  if (queue_.empty()) clear_event(ready_);
  lock.unlock();
  return *oldest;
}

Result<std::unique_ptr<EventBus::Subscription>> EventBus::subscribe(Filter filter) {
  return std::make_unique<Subscription>(*this, std::move(filter), TRY(make_event()));
}

void EventBus::publish(Event event) {
  if (!has_subscribers()) return;
  event.time = unix_milliseconds();
  const auto shared = std::make_shared<const Event>(std::move(event));
  const std::scoped_lock lock(mutex_);
  for (Subscription* subscription : subscriptions_) {
    if (!subscription->filter_(shared->origin)) continue;
    auto& queue = subscription->queue_;
    if (queue.empty()) raise_event(subscription->ready_);
    queue.push_back(shared);
    if (queue.size() <= kLongestQueue) continue;
    queue.pop_front();
    ++subscription->dropped_;
  }
}

}  // namespace sandboxd
