#include "daemon/workspace.h"

#include <unistd.h>

#include "daemon/log.h"

namespace sandboxd {

WorkspaceInfo Workspace::info() const {
  return {.id = record_.id,
          .source = record_.source,
          .sandbox_path = record_.source.empty() ? kEmptyProject : record_.source,
          .running = running()};
}

Result<std::shared_ptr<Sandbox>> Workspace::enter(const Caller& caller,
                                                  const std::shared_ptr<Presence>& client) {
  const std::scoped_lock lock(mutex_);
  last_used_ = Clock::now();
  std::erase_if(clients_,
                [&](const auto& known) { return known.expired() || known.lock() == client; });
  clients_.push_back(client);

  if (sandbox_ &&
      (!sandbox_->alive() || source_was_replaced() || sandbox_->spec().view.uncovered_path()))
    stop_locked();
  // A sandbox that was built under one policy must not serve a caller who has another.
  if (sandbox_ && policy_ != caller.policy) {
    if (busy()) {
      return fail(ErrorKind::conflict,
                  cat("workspace ", record_.id, " is running under another policy"),
                  cat("wait for its commands, or end them with sandbox-ctl stop ", record_.id));
    }
    stop_locked();
  }
  TRY(sandbox_ ? sandbox_->refresh() : start(caller));
  return sandbox_;
}

bool Workspace::source_was_replaced() const {
  const Mount& project = sandbox_->spec().view.project();
  struct stat status{};
  return !project.source.empty() &&
         (stat(project.source.c_str(), &status) < 0 || id_of(status) != project.source_id);
}

Result<> Workspace::start(const Caller& caller) {
  ProjectView project;
  if (!record_.source.empty()) project = {.path = record_.source, .source = record_.source};
  SandboxSpec spec = TRY(in_context(planner_.plan(caller, project, store_.upper_of(record_.id)),
                                    "workspace ", record_.id));
  sandbox_ = TRY(Sandbox::build(host_, std::move(spec)));
  policy_ = caller.policy;
  running_ = true;
  log_info(cat("workspace ", record_.id, " started"));
  return {};
}

void Workspace::stop() {
  const std::scoped_lock lock(mutex_);
  stop_locked();
}

void Workspace::stop_locked() {
  if (!sandbox_) return;
  sandbox_->kill();
  sandbox_.reset();
  // The overlay is volatile, so the workload's own fsync calls did nothing.
  if (const auto folder = Folder::open(store_.folder_of(record_.id))) syncfs(folder->get());
  running_ = false;
  log_info(cat("workspace ", record_.id, " stopped"));
}

std::optional<Clock::time_point> Workspace::idle_since(bool despite_clients) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !sandbox_) return std::nullopt;
  if (despite_clients) return busy() ? std::nullopt : std::optional(last_used_);
  if (std::ranges::all_of(clients_, [](const auto& client) { return client.expired(); }))
    return last_used_;
  last_used_ = Clock::now();
  return std::nullopt;
}

}  // namespace sandboxd
