#include "client/captured_run.h"

#include <unistd.h>

#include "base/chunk.h"
#include "base/files.h"
#include "base/path.h"
#include "client/client.h"
#include "policy/config.h"
#include "policy/policy_file.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostCaptured = 256 * kMiB;

Result<> collect(Fd& pipe, std::string& into) {
  const std::span<char> chunk = chunk_buffer();
  const ssize_t count = read(pipe.get(), chunk.data(), chunk.size());
  if (count > 0) into.append(chunk.data(), static_cast<std::size_t>(count));
  if (count == 0 || (count < 0 && errno != EINTR)) pipe.reset();
  if (into.size() <= kMostCaptured) return {};
  return fail(ErrorKind::resource_limit,
              "the command wrote more than " + format_size(kMostCaptured),
              "have it write to a file, and keep the changes");
}

void feed_input(Fd& pipe, std::string_view& input) {
  const ssize_t count = write(pipe.get(), input.data(), input.size());
  if (count > 0) input.remove_prefix(static_cast<std::size_t>(count));
  if (input.empty() || (count < 0 && errno != EAGAIN && errno != EINTR)) pipe.reset();
}

}  // namespace

Result<CapturedRun> run_captured(const Fd& daemon, const RunRequest& request,
                                 std::string_view input, const Fd& program) {
  Pipe in = TRY(make_pipe());
  Pipe out = TRY(make_pipe());
  Pipe errors = TRY(make_pipe());
  TRY(set_nonblocking(in.writer.get()));
  std::vector descriptors{in.reader.get(), out.writer.get(), errors.writer.get()};
  if (program) descriptors.push_back(program.get());
  TRY(send_request(daemon, request, descriptors));
  // The reader stays open here, so input that the command leaves unread raises no SIGPIPE.
  out.writer.reset();
  errors.writer.reset();

  JobOutput output;
  std::optional<Report> report;
  for (HeartbeatMonitor silence; out.reader || errors.reader || !report;) {
    std::array events{readable(report ? -1 : daemon.get()), readable(out.reader.get()),
                      readable(errors.reader.get()), writable(in.writer.get())};
    if (report) silence.end();
    TRY(silence.wait(events));
    if (events[1].revents != 0) TRY(collect(out.reader, output.standard_output));
    if (events[2].revents != 0) TRY(collect(errors.reader, output.standard_error));
    if (events[3].revents != 0) feed_input(in.writer, input);
    if (events[0].revents == 0) continue;
    Received<Reply> reply = TRY(read_message(daemon));
    if (reply.as<Alive>() == nullptr && reply.as<Notice>() == nullptr)
      report = TRY(expect<Report>(std::move(reply.message)));
  }
  if (report->keep_failure) return fail(*report->keep_failure);
  return CapturedRun{std::move(*report), std::move(output)};
}

Result<Caller> caller_with_policy(const std::string& policy, const Locations& locations) {
  const Config config = TRY(load_config(locations.config_file()));
  return make_caller(TRY(load_policy(policy.empty() ? config.policy : policy, config.limits,
                                     PathContext::in(TRY(current_folder()), locations))),
                     locations);
}

Result<CapturedRun> run_in_sandbox(std::vector<std::string> arguments,
                                   const RunSettings& settings) {
  const Locations locations = TRY(Locations::from_environment());
  RunRequest request{.caller = TRY(caller_with_policy(settings.policy, locations)),
                     .project = TRY(real_path(settings.project)),
                     .changes = settings.keep_changes ? ChangeMode::keep : ChangeMode::discard,
                     .command = {.arguments = std::move(arguments), .open_files = kAmpleOpenFiles}};
  request.project_id = id_of(TRY(stat_of(TRY(Folder::open(request.project)).get())));
  if (settings.timeout) request.caller.policy.limits.timeout = settings.timeout;
  return run_captured(TRY(connect_to_daemon(locations)), request, settings.input);
}

}  // namespace sandboxd
