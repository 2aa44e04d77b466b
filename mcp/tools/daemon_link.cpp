#include "mcp/tools/daemon_link.h"

#include "base/names.h"
#include "client/client.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kMostIdle = 32;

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

std::string DaemonLink::default_workspace() {
  const std::scoped_lock lock(mutex_);
  return default_workspace_;
}

void DaemonLink::forget_default() {
  const std::scoped_lock lock(mutex_);
  default_is_claimed_ = false;
}

void DaemonLink::close_idle() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

std::string DaemonLink::named_workspace(const Call& call, const char* argument) const {
  // Some clients fill every optional string in with "".
  const std::string name = call.arguments.value(argument, "");
  const bool is_whole =
      name.empty() || name.starts_with(sharing_.prefix) || is_random_id(name, "ws");
  return is_whole ? name : sharing_.prefix + name;
}

Result<bool> DaemonLink::has_workspace(const std::string& name) {
  const Request request =
      name.empty()
          ? Request(DefaultWorkspaceRequest{sharing_.client_name, default_workspace(), true})
          : Request(DescribeRequest{named_workspace({.arguments = {{"workspace_id", name}}})});
  Received<Reply> reply = TRY(exchange({}, request));
  const auto* error = reply.as<Error>();
  if (error == nullptr || error->kind == ErrorKind::conflict) return true;
  if (error->kind == ErrorKind::not_found || error->kind == ErrorKind::invalid_argument)
    return false;
  return fail(*error);
}

Result<std::string> DaemonLink::workspace_of(const Call& call) {
  if (std::string named = named_workspace(call); !named.empty()) return named;
  give_back(TRY(borrow()));
  std::unique_lock lock(mutex_);
  if (default_is_claimed_) return default_workspace_;
  const DefaultWorkspaceRequest request{
      sharing_.client_name.empty() ? call.client_name : sharing_.client_name, default_workspace_};
  lock.unlock();
  const WorkspaceInfo workspace = TRY(ask<WorkspaceInfo>(call, request));
  lock.lock();
  default_is_claimed_ = true;
  return default_workspace_ = workspace.id;
}

}  // namespace sandboxd::mcp
