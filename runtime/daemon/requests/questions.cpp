#include <algorithm>

#include "daemon/requests/handlers.h"
#include "workspace/operations/host_answers.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const WaitingRequest& /*request*/) {
  const Access& access = connection.access;
  Waiting waiting{waiting_questions(connection.daemon.sandboxes, [&](const EventOrigin& origin) {
    return access.may_see(origin);
  })};
  if (!access.ceiling) waiting.approvals = connection.daemon.approvals.waiting();
  return waiting;
}

Result<Reply> handle(Connection& connection, const ApprovalRequest& request) {
  const Approval& approval = request.approval;
  if ((approval.kind != kApplyQuestion && approval.kind != kClientEntryType) ||
      approval.subject.size() > kLongestSummary)
    return invalid("no such approval can be asked for");
  const auto workspace = TRY(connection.find_workspace(approval.workspace_id));
  return connection.daemon.approvals.ask(workspace->state().origin(), request);
}

Result<Reply> handle(Connection& connection, const DecideRequest& request) {
  TRY(connection.access.check_not_narrowed("answer for a person"));
  connection.daemon.approvals.decide(request);
  return Done{};
}

Result<Reply> handle(Connection& connection, const AnswerRequest& request) {
  const Access& access = connection.access;
  const auto is_its = [&](const EventOrigin& origin) {
    return origin.workspace_id == request.id && access.may_see(origin);
  };
  if (access.ceiling && (!access.ceiling->caller.policy.network.asks ||
                         std::ranges::count(waiting_questions(connection.daemon.sandboxes, is_its),
                                            request.host, &HostQuestion::host) == 0))
    return fail(ErrorKind::not_found, "no such question is waiting");
  const WorkspaceSystem& workspaces = connection.daemon.workspaces;
  return TRY(answer_about_host(workspaces.context, workspaces.table, request, access.owner()));
}

}  // namespace sandboxd
