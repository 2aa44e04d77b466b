#include "daemon/requests/handlers.h"
#include "daemon/runs/run_steps.h"
#include "ipc/record_codec.h"
#include "telemetry/audit.h"

namespace sandboxd {

namespace {

Result<FileReply> run_file_helper(const Connection& connection,
                                  const std::shared_ptr<Workspace>& workspace,
                                  const FileRequest& request) {
  constexpr std::chrono::seconds kFileTimeout{45};
  const auto terms = TRY(connection.access.terms_in(*workspace->state().record()));
  if (!terms) return invalid("only a narrowed connection can use the file tools");
  const Caller& caller = *terms;
  const RunRequest run{.command = {.arguments = {"sandbox-files"}, .is_file_helper = true},
                       .timeout = kFileTimeout,
                       .job = JobOptions{.input = encode_record(request)}};
  // The caller writes the journal's entry, which says how the operation went and not the helper.
  const RunRecorder recorder(connection, workspace, {"file", describe_file_request(request), ""});
  const SandboxLease sandbox =
      TRY(connection.daemon.admission.enter(workspace, caller, connection.access, false));
  const auto job = TRY(start_command(connection, sandbox, caller, run, {}, recorder)).job;
  TRY(supervise(connection, *job, kNever));

  const Report report = job->state().report.value_or(Report{});
  if (report.exit_status() != 0) {
    return fail(report.verdict == Verdict::timeout ? ErrorKind::timeout : ErrorKind::resource_limit,
                "the file operation was cut short: " + report.reason);
  }
  FileReply reply = TRY(decode_record<FileReply>(job->answer()));
  if (reply.error) return fail(*reply.error);
  std::ranges::copy(report.warnings, std::back_inserter(reply.warnings));
  return reply;
}

}  // namespace

Result<Reply> handle(Connection& connection, const FileRequest& request) {
  const auto workspace = TRY(connection.find_workspace(request.workspace_id));
  Result<FileReply> reply = run_file_helper(connection, workspace, request);
  workspace->state().journal(
      {.type = "file", .summary = describe_file_request(request), .success = reply.has_value()},
      connection.access.owner());
  if (reply) reply->both_changed = finish_command(*workspace);
  return TRY(std::move(reply));
}

}  // namespace sandboxd
