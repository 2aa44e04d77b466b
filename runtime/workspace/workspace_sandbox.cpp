#include "workspace/workspace_sandbox.h"

#include <ranges>

namespace sandboxd {

WorkspaceSandbox::Running WorkspaceSandbox::running() const {
  const std::scoped_lock lock(mutex_);
  return running_;
}

void WorkspaceSandbox::publish(Running now) {
  leases_.clear();
  // The old sandbox is destroyed after the lock is released, since that takes milliseconds.
  const std::scoped_lock lock(mutex_);
  std::swap(running_, now);
}

void WorkspaceSandbox::set(std::shared_ptr<Sandbox> sandbox, const Caller& caller) {
  caller_ = caller;
  publish({std::move(sandbox), caller.policy.limits.memory, caller.policy.limits.disk});
}

void WorkspaceSandbox::set_first_run(std::shared_ptr<Sandbox> sandbox, std::int64_t source_time) {
  publish({.sandbox = std::move(sandbox)});
  first_run_ = lease(source_time).lease;
}

void WorkspaceSandbox::clear() { publish({}); }

SandboxLease WorkspaceSandbox::lease(std::int64_t source_time) {
  SandboxLease leased{running_.sandbox, Lease::create()};
  std::erase_if(leases_, [](const Use& use) { return !use.lease.is_held(); });
  leases_.push_back({Lease::Observer(leased.lease), source_time});
  return leased;
}

std::optional<std::int64_t> WorkspaceSandbox::newest_source_time() const {
  for (const Use& use : std::views::reverse(leases_)) {
    if (use.lease.is_held()) return use.source_time;
  }
  return std::nullopt;
}

Result<Sandbox::Paused> WorkspaceSandbox::pause() const {
  const auto& sandbox = running_.sandbox;
  return sandbox && !is_at_rest() && sandbox->alive() ? sandbox->pause() : Sandbox::Paused();
}

void WorkspaceSandbox::note_changed_layers() const {
  if (running_.sandbox) running_.sandbox->layers().note_changed();
}

void WorkspaceSandbox::note_client(const Lease& session) {
  std::erase_if(clients_, [&](const Lease::Observer& known) {
    return !known.is_held() || known.share() == session;
  });
  clients_.emplace_back(session);
}

bool WorkspaceSandbox::has_clients() const {
  return std::ranges::any_of(clients_, &Lease::Observer::is_held);
}

}  // namespace sandboxd
