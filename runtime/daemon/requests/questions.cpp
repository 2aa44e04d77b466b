#include <algorithm>

#include "daemon/requests/handlers.h"
#include "workspace/operations/host_answers.h"

namespace sandboxd {

Result<Reply> handle(Connection& connection, const HostQuestionsRequest& /*request*/) {
  return HostQuestions{waiting_questions(
      connection.daemon.sandboxes,
      [&](const EventOrigin& origin) { return connection.access.may_see(origin); })};
}

Result<Reply> handle(Connection& connection, const AnswerRequest& request) {
  const Access& access = connection.access;
  const auto waiting =
      waiting_questions(connection.daemon.sandboxes, [&](const EventOrigin& origin) {
        return origin.workspace_id == request.id && access.may_see(origin);
      });
  if (access.ceiling && (!access.ceiling->caller.policy.network.asks ||
                         std::ranges::count(waiting, request.host, &HostQuestion::host) == 0))
    return fail(ErrorKind::not_found, "no such question is waiting");
  const WorkspaceSystem& workspaces = connection.daemon.workspaces;
  return TRY(answer_about_host(workspaces.context, workspaces.table, request, access.owner()));
}

}  // namespace sandboxd
