#include "mcp/tools/daemon_link.h"

#include "wire/client.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kMostIdle = 4;

}  // namespace

Result<Fd> DaemonLink::borrow() {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty()) {
    Fd connection = std::move(idle_.back());
    idle_.pop_back();
    // The daemon says nothing unasked, except by leaving.
    if (!is_readable(connection.get())) return connection;
  }
  default_is_claimed_ = false;
  return connect_();
}

void DaemonLink::give_back(Fd connection) {
  const std::scoped_lock lock(mutex_);
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(connection));
}

Result<Received<Reply>> DaemonLink::exchange(const Call& call, const Request& request,
                                             std::span<const int> descriptors) {
  Fd connection = TRY(borrow());
  Received<Reply> reply = TRY(sandboxd::exchange(
      connection, request, {call.cancellation, call.report_progress}, descriptors));
  if (const auto* error = reply.as<Error>();
      error != nullptr && error->kind == ErrorKind::not_found)
    forget_default();
  give_back(std::move(connection));
  return reply;
}

void DaemonLink::forget_default() {
  const std::scoped_lock lock(mutex_);
  default_is_claimed_ = false;
}

Result<std::string> DaemonLink::workspace_of(const Call& call) {
  // Some clients fill every optional string in with "".
  if (std::string named = call.arguments.value("workspace_id", ""); !named.empty()) return named;
  give_back(TRY(borrow()));
  std::unique_lock lock(mutex_);
  if (default_is_claimed_) return default_workspace_;
  const DefaultWorkspaceRequest request{call.client_name, default_workspace_};
  lock.unlock();
  const WorkspaceInfo workspace = TRY(ask<WorkspaceInfo>(call, request));
  lock.lock();
  default_is_claimed_ = true;
  return default_workspace_ = workspace.id;
}

}  // namespace sandboxd::mcp
