#include "sandbox/shared_inotify.h"

#include "base/tree/inotify.h"
#include "sandbox/watch_budget.h"

namespace sandboxd {

std::optional<int> SharedInotify::watch(Inbox& inbox, const Folder& folder, std::uint32_t mask) {
  const std::scoped_lock lock(mutex_);
  if (!instance_) instance_.reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  if (!WatchBudget::has_room()) return std::nullopt;
  const int number =
      inotify_add_watch(instance_.get(), folder.descriptor().proc_path().c_str(), mask);
  if (number < 0) return std::nullopt;
  const auto [entry, is_new] = inboxes_.try_emplace(number, &inbox);
  if (is_new) ++WatchBudget::used;
  return entry->second == &inbox ? std::optional(number) : std::nullopt;
}

void SharedInotify::unwatch(int watch) {
  const std::scoped_lock lock(mutex_);
  WatchBudget::used -= inboxes_.erase(watch);
  inotify_rm_watch(instance_.get(), watch);
  // Each removal queues an event, and many would overflow the queue for all.
  if (++removals_ % 1024 == 0) sort_events();
}

void SharedInotify::sort_events() {
  constexpr std::size_t kMostEvents = 16'384;
  read_inotify_events(instance_, [&](int number, std::uint32_t mask, std::string name) {
    if ((mask & IN_Q_OVERFLOW) != 0) {
      for (const auto& [watch, inbox] : inboxes_) inbox->has_overflowed_ = true;
    }
    const auto found = inboxes_.find(number);
    if (found == inboxes_.end()) return;
    Inbox& inbox = *found->second;
    inbox.has_overflowed_ = inbox.has_overflowed_ || inbox.events_.size() == kMostEvents;
    if (!inbox.has_overflowed_) inbox.events_.push_back({number, mask, std::move(name)});
  });
}

std::optional<std::vector<SharedInotify::Event>> SharedInotify::take(Inbox& inbox) {
  const std::scoped_lock lock(mutex_);
  if (instance_) sort_events();
  std::vector<Event> events = std::exchange(inbox.events_, {});
  if (std::exchange(inbox.has_overflowed_, false)) return std::nullopt;
  return events;
}

}  // namespace sandboxd
