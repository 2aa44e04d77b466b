#pragma once

#include "sandbox/sandbox.h"

namespace sandboxd {

// Single-use sandboxes that are built ahead, for the few specs that were used last. None is ever
// handed out twice, or put back. Safe from any thread.
class Pool {
 public:
  static constexpr std::size_t kMostSpecs = 4;

  // `size` is the most to keep ready for each spec. It starts with one, and adds one whenever a
  // caller has to wait.
  Pool(SandboxContext& context, std::size_t size) : context_(context), size_(size) {}

  // Builds a new one if none is ready.
  Result<std::shared_ptr<Sandbox>> take(const SandboxSpec& spec);
  // Starts building until the spec has its share. The delay lets a client have the CPUs first.
  void refill(const SandboxSpec& spec, Clock::duration delay);
  // Tears a used sandbox down in the background.
  void retire(std::shared_ptr<Sandbox> sandbox, Clock::duration delay = {});
  // A waiting sandbox keeps its project's file system busy, so none may wait for ever.
  void drop_unused_since(Clock::time_point cutoff);
  // How many are ready, for all specs together.
  [[nodiscard]] std::size_t size() const;

 private:
  // The sandboxes of one spec.
  struct Bucket {
    SandboxSpec spec;
    std::deque<std::shared_ptr<Sandbox>> ready;
    std::size_t wanted = 1;
    std::size_t queued = 0;
    std::size_t building = 0;
    std::size_t waiting = 0;
    bool dropped = false;
    Clock::time_point last_used = Clock::now();
  };

  [[nodiscard]] std::shared_ptr<Bucket> find(const SandboxSpec& spec) const;
  std::shared_ptr<Sandbox> take_ready(const SandboxSpec& spec);
  void build_for(Bucket& bucket);
  void drop(Bucket& bucket);

  SandboxContext& context_;
  std::size_t size_;
  mutable std::mutex mutex_;
  std::condition_variable built_;
  std::vector<std::shared_ptr<Bucket>> buckets_;
};

}  // namespace sandboxd
