#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "base/fd.h"
#include "ipc/event_messages.h"

namespace sandboxd {

// Hands events to subscribers. Publishing only appends to each subscriber's bounded queue, so a
// subscriber that stalls loses events, and never slows a publisher. Safe from any thread.
class EventBus {
 public:
  static constexpr std::size_t kLongestQueue = 1024;

  // It is called under the bus's lock, so it must be quick and take no other.
  using Filter = std::function<bool(const EventOrigin&)>;

  class Subscription {
   public:
    Subscription(EventBus& bus, Filter filter, Fd ready);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

    // Readable while events are waiting.
    [[nodiscard]] const Fd& ready() const { return ready_; }
    // The oldest event that waits, if any does. One of the type `lost` stands for those that were
    // dropped from a full queue.
    std::optional<Event> take();

   private:
    friend class EventBus;
    EventBus& bus_;
    Filter filter_;
    Fd ready_;
    std::deque<std::shared_ptr<const Event>> queue_;
    std::uint64_t dropped_ = 0;
  };

  Result<std::unique_ptr<Subscription>> subscribe(Filter filter);
  // Lets a publisher skip the work of making an event that nobody would get.
  [[nodiscard]] bool has_subscribers() const { return has_subscribers_; }
  // Sets the event's time.
  void publish(Event event);

 private:
  std::atomic<bool> has_subscribers_ = false;
  std::mutex mutex_;
  std::vector<Subscription*> subscriptions_;
};

}  // namespace sandboxd
