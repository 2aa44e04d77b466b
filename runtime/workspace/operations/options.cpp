#include "workspace/operations/options.h"

#include <algorithm>

#include "base/path.h"
#include "limits/process_usage.h"
#include "workspace/operations/lifecycle.h"

namespace sandboxd {
namespace {

// Every record is kept in memory, and a listing has the labels of all.
Result<> check_sizes(const WorkspaceOptions& options) {
  const auto check_size = [](const Environment& entries, std::size_t most,
                             const char* what) -> Result<> {
    std::size_t size = 0;
    for (const auto& [name, value] : entries) size += name.size() + value.size() + 1;
    if (size <= most) return {};
    return invalid(cat("a workspace's ", what, " may take at most ", format_size(most)),
                   "put the rest in a file");
  };
  TRY(check_size(options.labels, 32 * kKiB, "labels"));
  return check_size(options.variables, 128 * kKiB, "variables");
}

}  // namespace

Result<> set_first_options(WorkspaceRecord& record, const CreateWorkspaceRequest& request,
                           const std::optional<NarrowRequest>& ceiling) {
  const WorkspaceOptions inherited = std::exchange(record.options, {});
  if (!request.options) {
    record.options = {inherited.home, inherited.image, inherited.is_offline};
    return {};
  }
  if (!ceiling) return invalid("only a narrowed connection can give a workspace options");
  WorkspaceOptions& options = record.options = *request.options;
  if (!request.fork_of.empty()) {
    options.home = inherited.home;
    options.image = inherited.image;
  }
  if (parent_of(options.home) != "/home" || options.home != absolute_path(options.home, "/"))
    return invalid("a workspace with options must have its home in /home");
  TRY(check_sizes(options));
  record.image = TRY(terms_within(*ceiling, options))->policy.image;
  return {};
}

Result<> change_options(const LockedWorkspace& locked, const WorkspaceOptions& wanted) {
  TRY(check_sizes(wanted));
  TRY(locked.begin_use());
  WorkspaceRecord changed = *locked.state.record();
  WorkspaceOptions& options = changed.options;
  if (options.home.empty()) return invalid(cat("workspace ", changed.id, " has no options"));
  options.deadline = wanted.deadline;
  options.pauses_at_deadline = wanted.pauses_at_deadline;
  options.is_paused = wanted.is_paused;
  options.labels = wanted.labels;
  options.variables = wanted.variables;
  TRY(locked.context.store.workspaces.save(changed));
  locked.state.update([&](WorkspaceRecord& record) { record.options = options; });
  if (!options.is_paused || !locked.sandbox) return {};
  locked.sandbox->set_stop_reason("its workspace was paused");
  stop_workspace(locked);
  return {};
}

Result<std::shared_ptr<const Caller>> terms_within(const NarrowRequest& ceiling,
                                                   const WorkspaceOptions& options) {
  // Most workspaces have no options, and their commands should not pay for a copy.
  if (options.image.empty() && !options.is_offline)
    return std::shared_ptr<const Caller>(std::shared_ptr<void>(), &ceiling.caller);
  auto terms = std::make_shared<Caller>(ceiling.caller);
  if (options.is_offline) terms->policy.network = {};
  if (options.image.empty()) return terms;
  if (std::ranges::count(ceiling.images, options.image) == 0) {
    return fail(ErrorKind::security,
                cat("this server does not offer the image '", options.image, "'"),
                "its operator can offer it with --e2b-template");
  }
  terms->policy.image.rootfs = options.image;
  return terms;
}

bool is_overdue(const WorkspaceRecord& record) {
  return record.options.deadline != 0 && !record.options.is_paused &&
         record.options.deadline <= unix_milliseconds();
}

Description describe_workspace(Workspace& workspace, const DescribeRequest& request) {
  Description description{workspace.info(), workspace.state().record()->options};
  if (request.workspace_id.empty()) description.options.variables.clear();
  if (!request.measures_usage) return description;
  description.usage.disk = workspace.measure();
  if (const auto sandbox = workspace.sandbox().sandbox) {
    description.usage.memory = sandbox->watchdog().exact_memory();
    description.cpu_time = read_cpu_time(sandbox->watchdog().proc());
  }
  return description;
}

}  // namespace sandboxd
