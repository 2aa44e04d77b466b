#include "daemon/call_request.h"

#include "daemon/audit.h"
#include "daemon/job_requests.h"
#include "daemon/service_call.h"

namespace sandboxd {
namespace {

Job::OnEnd journal_writer(const std::shared_ptr<Workspace>& workspace, const CallRequest& request,
                          const std::string& actor) {
  const bool is_code = !request.source.empty();
  if (!is_code && request.summary.empty()) return {};
  return [workspace, is_code, actor,
          text = (is_code ? request.source : request.summary).substr(0, kLongestSummary)](
             const Report& report) {
    std::vector<Event> events = command_events(text, report);
    events.front().type = is_code ? "code" : "file";
    for (Event& event : events) workspace->journal(std::move(event), actor);
  };
}

}  // namespace

Result<Reply> handle(Connection& connection, CallRequest& request) {
  Daemon& daemon = connection.daemon;
  const auto& ceiling = connection.access.ceiling;
  if (!ceiling && !request.caller) return invalid("a call needs a caller");
  if (!request.service.empty()) TRY(check_name(request.service));
  const Caller& caller = ceiling ? ceiling->caller : *request.caller;
  const auto workspace = TRY(daemon.workspaces.find(request.workspace_id, connection.access));
  if (!request.start && !workspace->running()) return ServiceAbsent{};
  request.timeout = timeout_within(caller.policy.limits, request.timeout);

  // A person joins a workspace on the terms that it already runs on.
  auto sandbox = TRY(daemon.workspaces.enter(*workspace, caller, connection.access, !ceiling));
  const std::string owner = workspace->record().owner;
  const auto service = TRY(workspace->service_for(
      request, ceiling ? &caller : nullptr, [&](const std::shared_ptr<Job>& job) {
        return daemon.jobs.adopt(job, owner, !request.service.empty());
      }));
  if (!service) return ServiceAbsent{};

  const auto launch = [&](const std::string& id,
                          const ExecutionPlan& plan) -> Result<std::unique_ptr<Work>> {
    // So that it can open /dev/stdout.
    for (const Fd& pipe : plan.pipes) TRY(daemon.host.identity.give(pipe.get()));
    return ServiceCall::start(service, std::move(sandbox), request, id, plan.pipes);
  };
  const ExecRequest streams{.workspace_id = request.workspace_id,
                            .keep_input_open = request.keep_input_open};
  const auto job =
      TRY(Job::start(streams, request.source.empty() ? request.summary : request.source, launch,
                     journal_writer(workspace, request, connection.access.owner())));
  TRY(drive_for_client(connection, *job, request.wait));
  return TRY(hand_over(connection, *workspace, job, request.keep_input_open));
}

}  // namespace sandboxd
