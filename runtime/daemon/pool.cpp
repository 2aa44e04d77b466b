#include "daemon/pool.h"

#include <algorithm>

namespace sandboxd {
namespace {

constexpr std::size_t kMostShelves = 4;
// Past this, callers tear down their own, so the backlog cannot grow without end.
constexpr std::size_t kLongestBacklog = 32;

}  // namespace

std::shared_ptr<Pool::Shelf> Pool::find(const SandboxSpec& spec) const {
  const auto found =
      std::ranges::find_if(shelves_, [&](const auto& shelf) { return shelf->spec == spec; });
  return found == shelves_.end() ? nullptr : *found;
}

std::shared_ptr<Sandbox> Pool::take_ready(const SandboxSpec& spec) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Shelf> shelf = find(spec);
  if (!shelf) return nullptr;
  shelf->last_used = Clock::now();
  // One that is half built is nearer than a new one.
  if (shelf->ready.empty() && shelf->building > shelf->waiting) {
    ++shelf->waiting;
    built_.wait(lock, [&] { return !shelf->ready.empty() || shelf->building == 0; });
    --shelf->waiting;
  }
  if (shelf->ready.empty()) return nullptr;
  std::shared_ptr<Sandbox> sandbox = std::move(shelf->ready.front());
  shelf->ready.pop_front();
  return sandbox;
}

Result<std::shared_ptr<Sandbox>> Pool::take(const SandboxSpec& spec) {
  while (std::shared_ptr<Sandbox> sandbox = take_ready(spec)) {
    if (sandbox->alive()) {
      host_.counters.add("pool_hits");
      return sandbox;
    }
    retire(std::move(sandbox));
  }
  host_.counters.add("pool_misses");
  return Sandbox::build(host_, spec);
}

void Pool::refill(const SandboxSpec& spec, Clock::duration delay) {
  // Copies would be out of date by the time they were used.
  if (!spec.stand_ins.empty() || host_.config.pool_size == 0) return;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Shelf> shelf = find(spec);
  if (!shelf) {
    if (shelves_.size() == kMostShelves) {
      const auto oldest = std::ranges::min_element(shelves_, {}, &Shelf::last_used);
      drop(**oldest);
      shelves_.erase(oldest);
    }
    shelf = shelves_.emplace_back(std::make_shared<Shelf>(spec));
  }
  for (; shelf->ready.size() + shelf->queued + shelf->building < host_.config.pool_size;
       ++shelf->queued) {
    host_.background.post([this, shelf] { build_for(*shelf); }, delay);
  }
}

void Pool::build_for(Shelf& shelf) {
  std::unique_lock lock(mutex_);
  --shelf.queued;
  if (shelf.dropped || is_readable(host_.stopping.get())) return;
  ++shelf.building;
  lock.unlock();
  // After a failure, the next caller builds its own and sees the error.
  const auto sandbox = Sandbox::build(host_, shelf.spec);
  lock.lock();
  --shelf.building;
  if (sandbox && !shelf.dropped) shelf.ready.push_back(*sandbox);
  lock.unlock();
  built_.notify_all();
}

void Pool::retire(std::shared_ptr<Sandbox> sandbox, Clock::duration delay) {
  if (host_.background.backlog() >= kLongestBacklog) return;
  host_.background.post([sandbox = std::move(sandbox)] {}, delay);
}

void Pool::drop(Shelf& shelf) {
  shelf.dropped = true;
  host_.background.post([ready = std::exchange(shelf.ready, {})] {});
}

void Pool::drop_unused_since(Clock::time_point cutoff) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(shelves_, [&](const auto& shelf) {
    if (shelf->last_used <= cutoff) drop(*shelf);
    return shelf->dropped;
  });
}

std::size_t Pool::size() const {
  const std::scoped_lock lock(mutex_);
  std::size_t count = 0;
  for (const auto& shelf : shelves_) count += shelf->ready.size();
  return count;
}

}  // namespace sandboxd
