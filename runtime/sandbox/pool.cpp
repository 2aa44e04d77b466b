#include "sandbox/pool.h"

#include <algorithm>

namespace sandboxd {
namespace {

// Past this, each caller tears its own sandbox down, so the backlog cannot grow without end.
constexpr std::size_t kLongestBacklog = 32;

}  // namespace

std::shared_ptr<Pool::Bucket> Pool::find(const SandboxSpec& spec) const {
  const auto found =
      std::ranges::find_if(buckets_, [&](const auto& bucket) { return bucket->spec == spec; });
  return found == buckets_.end() ? nullptr : *found;
}

std::shared_ptr<Sandbox> Pool::take_ready(const SandboxSpec& spec) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Bucket> bucket = find(spec);
  if (!bucket) return nullptr;
  bucket->last_used = Clock::now();
  if (bucket->ready.empty()) bucket->wanted = std::min(bucket->wanted + 1, size_);
  // A sandbox that is half built will be ready sooner than a new one.
  if (bucket->ready.empty() && bucket->building > bucket->waiting) {
    ++bucket->waiting;
    built_.wait(lock, [&] { return !bucket->ready.empty() || bucket->building == 0; });
    --bucket->waiting;
  }
  if (bucket->ready.empty()) return nullptr;
  std::shared_ptr<Sandbox> sandbox = std::move(bucket->ready.front());
  bucket->ready.pop_front();
  return sandbox;
}

Result<std::shared_ptr<Sandbox>> Pool::take(const SandboxSpec& spec) {
  while (std::shared_ptr<Sandbox> sandbox = take_ready(spec)) {
    if (sandbox->alive()) {
      context_.telemetry.counters.add("pool_hits");
      return sandbox;
    }
    retire(std::move(sandbox));
  }
  context_.telemetry.counters.add("pool_misses");
  return Sandbox::build(context_, spec);
}

void Pool::refill(const SandboxSpec& spec, Clock::duration delay) {
  // Copies would be out of date by the time they were used, and so would a lasting home's size.
  if (!spec.copied_paths.empty() || !spec.home.empty() || size_ == 0) return;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Bucket> bucket = find(spec);
  if (!bucket) {
    if (buckets_.size() == kMostSpecs) {
      const auto oldest = std::ranges::min_element(buckets_, {}, &Bucket::last_used);
      drop(**oldest);
      buckets_.erase(oldest);
    }
    bucket = buckets_.emplace_back(std::make_shared<Bucket>(spec));
  }
  for (; bucket->ready.size() + bucket->queued + bucket->building < bucket->wanted;
       ++bucket->queued) {
    context_.scheduler.background.post([this, bucket] { build_for(*bucket); }, delay);
  }
}

void Pool::build_for(Bucket& bucket) {
  std::unique_lock lock(mutex_);
  --bucket.queued;
  if (bucket.dropped || context_.scheduler.is_stopping()) return;
  ++bucket.building;
  lock.unlock();
  // After a failure, the next caller builds its own and sees the error.
  const auto sandbox = Sandbox::build(context_, bucket.spec);
  lock.lock();
  --bucket.building;
  if (sandbox && !bucket.dropped) bucket.ready.push_back(*sandbox);
  lock.unlock();
  built_.notify_all();
}

void Pool::retire(std::shared_ptr<Sandbox> sandbox, Clock::duration delay) {
  if (context_.scheduler.background.backlog() >= kLongestBacklog) return;
  context_.scheduler.background.post([sandbox = std::move(sandbox)] {}, delay);
}

void Pool::drop(Bucket& bucket) {
  bucket.dropped = true;
  context_.scheduler.background.post([ready = std::exchange(bucket.ready, {})] {});
}

void Pool::drop_unused_since(Clock::time_point cutoff) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(buckets_, [&](const auto& bucket) {
    if (bucket->last_used <= cutoff) drop(*bucket);
    return bucket->dropped;
  });
}

std::size_t Pool::size() const {
  const std::scoped_lock lock(mutex_);
  std::size_t count = 0;
  for (const auto& bucket : buckets_) count += bucket->ready.size();
  return count;
}

}  // namespace sandboxd
