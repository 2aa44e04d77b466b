#include "daemon/requests/handlers.h"
#include "daemon/runs/run_steps.h"
#include "sandbox/jobs/service_call.h"

namespace sandboxd {

namespace {

RunRecorder::Run describe_call(const CallRequest& request) {
  if (!request.source.empty()) return {"call", request.source, "code"};
  return {"call", request.summary, request.summary.empty() ? "" : "file"};
}

}  // namespace

Result<Reply> handle(Connection& connection, const CallRequest& request) {
  Daemon& daemon = connection.daemon;
  const auto& ceiling = connection.access.ceiling;
  if (!ceiling && !request.caller) return invalid("a call needs a caller");
  if (!request.service.empty()) TRY(check_name(request.service));
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  const auto terms = TRY(connection.access.terms_in(*workspace->state().record()));
  const Caller& caller = terms ? *terms : *request.caller;
  if (!request.start && !workspace->running()) return ServiceAbsent{};

  const RunRecorder recorder(connection, workspace, describe_call(request));
  // A person joins a workspace on the terms that it already runs on.
  SandboxLease sandbox =
      TRY(daemon.admission.enter(workspace, caller, connection.access, !ceiling));
  const auto service = TRY(
      find_or_start_service(workspace->lock(), request, ceiling ? &caller : nullptr, daemon.jobs));
  if (!service) return ServiceAbsent{};

  const auto launch = [&](const CommandSpec& command) {
    return ServiceCall::start(service, std::move(sandbox), request, recorder.origin().run_id,
                              command);
  };
  const auto job =
      TRY(start_job(connection,
                    {.label = recorder.command(),
                     .command = {.timeout = timeout_within(caller.policy.limits, request.timeout)},
                     .buffered = JobOptions{.keep_input_open = request.keep_input_open}},
                    launch, recorder));
  TRY(supervise(connection, *job, Clock::now() + request.wait));
  return TRY(hand_over(connection, *workspace, job, request.excerpt, request.keep_input_open));
}

}  // namespace sandboxd
