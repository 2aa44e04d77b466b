#include "daemon/tenancy/admission.h"

namespace sandboxd {

Result<> Admission::make_room() {
  while (table_.running() >= max_live_workspaces_) {
    if (stop_longest_idle(table_.all())) continue;
    return fail(ErrorKind::resource_limit,
                cat(count_of(max_live_workspaces_, "workspace"), " already run commands"),
                "stop one, or raise the setting max_live_workspaces");
  }
  return {};
}

Result<SandboxLease> Admission::enter_within_quota(Workspace& workspace, const Entering& entering) {
  const std::optional<KeyLimits> most = quotas_.limits_of(workspace.state().owner());
  if (!most) return enter_workspace(workspace.lock(), entering);
  Caller limited = entering.caller;
  Limits& limits = limited.policy.limits;
  limits.memory = std::min(limits.memory, most->memory);
  limits.disk = quotas_.disk_for(workspace, std::min(limits.disk, most->disk));
  const Quotas::Reservation memory = TRY(quotas_.reserve_memory(workspace, limits.memory, *most));
  return enter_workspace(workspace.lock(),
                         {limited, entering.session, entering.joins_running, entering.is_narrowed});
}

Result<SandboxLease> Admission::enter(const std::shared_ptr<Workspace>& entered,
                                      const Caller& caller, const Access& access,
                                      bool joins_running) {
  Workspace& workspace = *entered;
  if (!workspace.running()) TRY(make_room());
  if (access.key) workspace.state().note_visit(access.owner());
  Result<SandboxLease> sandbox = enter_within_quota(
      workspace, {caller, access.session, joins_running, access.ceiling.has_value()});
  if (sandbox) following_.follow(entered);
  // A revocation stops the workspaces that run, and may have come just before this one did.
  if (access.check_not_revoked()) return sandbox;
  if (sandbox) (*sandbox)->kill();
  stop_workspace(workspace.lock());
  return fail(ErrorKind::security, cat("the key '", access.owner(), "' was revoked"));
}

Result<std::uint64_t> Admission::room_left(const std::string& owner) {
  const std::uint64_t in_total = TRY(collector_.room_left(owner));
  return std::min(in_total, TRY(quotas_.disk_left(owner)));
}

Result<> Admission::check_room(const std::string& owner) {
  TRY(collector_.check_room(owner));
  if (const auto left = quotas_.disk_left(owner); !left) return fail(left.error());
  return {};
}

}  // namespace sandboxd
