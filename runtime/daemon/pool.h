#pragma once

#include "daemon/sandbox.h"

namespace sandboxd {

// Single-use sandboxes built ahead, for the few specs that were used last. None is ever handed out
// twice, or put back.
class Pool {
 public:
  explicit Pool(Host& host) : host_(host) {}

  // One from the pool, or else a new one.
  Result<std::shared_ptr<Sandbox>> take(const SandboxSpec& spec);
  // Starts building until the spec has its share. The delay lets a caller have the CPUs first.
  void refill(const SandboxSpec& spec, Clock::duration delay);
  // Tears a used sandbox down in the background.
  void retire(std::shared_ptr<Sandbox> sandbox, Clock::duration delay = {});
  // A waiting sandbox keeps its project's file system busy, so none waits for ever.
  void drop_unused_since(Clock::time_point cutoff);
  [[nodiscard]] std::size_t size() const;

 private:
  struct Shelf {
    SandboxSpec spec;
    std::deque<std::shared_ptr<Sandbox>> ready;
    std::size_t queued = 0;
    std::size_t building = 0;
    std::size_t waiting = 0;
    bool dropped = false;
    Clock::time_point last_used = Clock::now();
  };

  std::shared_ptr<Shelf> find(const SandboxSpec& spec) const;
  std::shared_ptr<Sandbox> take_ready(const SandboxSpec& spec);
  void build_for(Shelf& shelf);
  void drop(Shelf& shelf);

  Host& host_;
  mutable std::mutex mutex_;
  std::condition_variable built_;
  std::vector<std::shared_ptr<Shelf>> shelves_;
};

}  // namespace sandboxd
