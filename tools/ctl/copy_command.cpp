#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "cli/policy_options.h"
#include "client/client.h"
#include "ipc/tree_stream.h"
#include "tools/ctl/commands.h"
#include "tools/ctl/workspace_choice.h"

namespace sandboxd {
namespace {

struct CopyOptions {
  std::string from;
  std::string to;
};

// Finds the colon in ID:PATH. A colon after a slash is part of a path on the host.
std::size_t divider_in(std::string_view argument) {
  const std::size_t colon = argument.find(':');
  return colon > 0 && colon < argument.find('/') ? colon : std::string_view::npos;
}

// Returns the path's last component. "." means the folder's contents, as it does for cp.
std::string last_name(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  const std::string name = name_of(path);
  return name.empty() || name == ".." ? "." : name;
}

Result<int> copy(const Locations& locations, const CopyOptions& options) {
  const bool outwards = divider_in(options.from) != std::string_view::npos;
  if (outwards == (divider_in(options.to) != std::string_view::npos)) {
    return invalid("exactly one side must be in a workspace",
                   "write cp ID:PATH DEST, or cp SOURCE ID:PATH");
  }
  const std::string& inner = outwards ? options.from : options.to;
  const std::size_t divider = divider_in(inner);
  const std::string path = divider + 1 == inner.size() ? "." : inner.substr(divider + 1);
  if (!outwards) TRY(real_path(options.from));

  // This also shows that the daemon responds. The copy blocks on pipes, and would hang for ever if
  // the daemon were suspended.
  const WorkspaceChoice choice = TRY(WorkspaceChoice::load(locations));
  const std::string id = TRY(choice.named(inner.substr(0, divider)));
  const std::optional<Project> project = TRY(project_of_workspace(locations, id));
  Policy policy = TRY(PolicyOptions().resolve_in(project, locations, "/"));
  // The project's other commands can then share the sandbox.
  policy.network.can_widen = project.has_value();
  policy.publish.clear();
  RunRequest request{
      .workspace_id = id,
      .caller = make_caller(std::move(policy), locations),
      .command = {.arguments = {"sandbox-files", outwards ? "send" : "receive", path},
                  .is_file_helper = true},

      .joins_running = true};
  if (!outwards) request.command.arguments.push_back(last_name(options.from));
  Pipe input = TRY(make_pipe());
  Pipe output = TRY(make_pipe());
  Pipe errors = TRY(make_pipe());
  const Fd daemon = TRY(connect_to_daemon(locations));

  TRY(send_request(daemon, request,
                   std::array{input.reader.get(), output.writer.get(), errors.writer.get()}));
  for (Fd* theirs : {&input.reader, &output.writer, &errors.writer}) theirs->reset();

  best_effort(std::signal(SIGPIPE, SIG_IGN));
  const auto ours = outwards ? receive_tree(output.reader.get(), options.to, last_name(path))
                             : send_tree(options.from, input.writer.get());
  input.writer.reset();
  output.reader.reset();
  // If our side failed only because the pipe closed, report the sandbox side's error instead.
  if (!ours && ours.error().kind != ErrorKind::disconnected && ours.error().error_number != EPIPE)
    return fail(ours.error());
  const Report report = TRY(await_reply<Report>(daemon));
  if (report.exit_status() != 0) {
    return fail(ErrorKind::file_system,
                cat("in ", request.workspace_id, ": ", read_all(errors.reader.get()).value_or(""),
                    report.reason));
  }
  TRY(ours);
  return 0;
}

}  // namespace

void add_copy_command(Commands& commands) {
  auto& options = commands.options<CopyOptions>();
  CommandLine& command =
      commands.add("cp", "Copy a file or folder out of a workspace, or into one", copy, options);
  command.required("FROM", options.from, "A path, or ID:PATH");
  command.required("TO", options.to, "ID:PATH, or a path");
}

}  // namespace sandboxd
